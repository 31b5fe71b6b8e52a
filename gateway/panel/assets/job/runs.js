// The Runs card. Quiet stretches are one line each, and whatever is open stays open.

import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { clock, day, moment } from "../lib/time.js";
import { capital, counted, dollars, number, reasonText, tally } from "../lib/words.js";
import { card, empty, note, outcomeBadge, sentence } from "../parts/basics.js";
import { action, toast, toastError } from "../parts/feedback.js";
import { unmarked } from "../parts/texts.js";
import { runBody } from "./run.js";

const STEP = 12;
const MOST_RUNS = 1000;
const MOST_KEPT_OPEN = 100;

export class RunsCard {
  element = h("div.runs-card");
  #job;
  #timeline = { entries: [] };
  #limit = STEP;
  #linked;
  #openItem;
  // By run id: {page, error, version}.
  #openRuns = new Map();
  // By a stretch's key: {runs, limit, version}.
  #openStretches = new Map();

  #fetchTimeline = newestOnly(() => {
    const listed = [this.#linked, ...this.#timeline.entries.map((entry) => entry.id)];
    const open = listed.filter((id) => this.#openRuns.has(id));
    const keep = open.slice(-MOST_KEPT_OPEN).join();
    return get("panel/timeline", { job_id: this.#job.id, limit: this.#limit, keep });
  });

  // `linked` is the id of a run to open.
  constructor(linked, openItem) {
    this.#openItem = openItem;
    this.#linked = linked;
    if (linked) this.#openRuns.set(linked, {});
  }

  showLinked() {
    if (!this.#linked) return;
    const summary = this.element.querySelector(
      `[data-key="${CSS.escape(this.#linked)}"] > summary`,
    );
    if (!summary) return toast("That run is no longer kept.", "warn");
    summary.scrollIntoView({ block: "start" });
    summary.focus();
  }

  // Gives the id of the run that has the job's last output.
  async show(job) {
    this.#job = job;
    const timeline = (this.#timeline = await this.#fetchTimeline());
    this.#draw();
    const fill = (entry) =>
      entry.kind === "run" ? this.#fillRun(entry) : this.#fillStretch(entry);
    await Promise.all(timeline.entries.map(fill));
    return timeline.last_output;
  }

  get hasMailOnItsWay() {
    return this.#timeline.entries.some((run) =>
      run.deliveries?.some((each) => each.state === "pending"),
    );
  }

  async #fillRun(run) {
    const [state, version] = [this.#openRuns.get(run.id), JSON.stringify(run)];
    if (!state || state.version === version) return;
    state.version = version;
    const answer = await get("panel/run", { job_id: run.job_id, run_id: run.id }).then(
      (page) => ({ page }),
      (error) => ({ error, version: null }),
    );
    if (state.version !== version) return;
    Object.assign(state, answer);
    this.#draw();
  }

  async #fillStretch(stretch) {
    const state = this.#openStretches.get(keyOf(stretch));
    const version = JSON.stringify([stretch, state?.limit]);
    if (!state || state.version === version || !stretch.rows) return;
    const query = {
      job_id: this.#job.id,
      before: stretch.newer,
      limit: Math.min(state.limit, stretch.rows),
    };
    // A run that began since the stretch was counted is not part of it.
    const runs = (await get("crons/runs", query)).runs.filter(
      (run) => Date.parse(run.started_at) <= Date.parse(stretch.last_at),
    );
    const listed = new Set(runs.map((run) => run.id));
    const beingRead = state.runs.filter((run) => this.#openRuns.has(run.id) && !listed.has(run.id));
    Object.assign(state, { version, runs: [...runs, ...beingRead] });
    this.#draw();
  }

  // The attributes of a <details> whose being open is kept in `states`.
  #tracked(states, key, initial, fill) {
    const ontoggle = ({ target }) => {
      // Building an open <details> fires this too, even if it never joins the page.
      if (!target.isConnected || target.open === states.has(key)) return;
      if (target.open) states.set(key, structuredClone(initial));
      else states.delete(key);
      this.#draw();
      fill().catch(toastError);
    };
    return { "data-key": key, open: states.has(key), ontoggle };
  }

  #runRow(run) {
    const state = this.#openRuns.get(run.id);
    const waiting = state?.error ? note("bad", state.error.message) : h("p.muted", {}, "Loading…");
    const body =
      state &&
      h("div.body", {}, state.page ? runBody(state.page, this.#job, this.#openItem) : waiting);
    return h(
      "details.run",
      this.#tracked(this.#openRuns, run.id, {}, () => this.#fillRun(run)),
      runLine(run),
      body,
    );
  }

  #stretchRow(stretch) {
    const state = this.#openStretches.get(keyOf(stretch));
    const fill = () => this.#fillStretch(stretch);
    const attributes = this.#tracked(
      this.#openStretches,
      keyOf(stretch),
      { runs: [], limit: STEP },
      fill,
    );
    const rows = state?.runs.map((run) => this.#runRow(run));
    const inside = state && h("div.nested", {}, rows, stretchFoot(stretch, state, fill));
    return h("details.quiet", attributes, stretchLine(stretch), inside);
  }

  #draw() {
    const { entries, has_more: hasMore } = this.#timeline;
    const rows = entries.map((entry) =>
      entry.kind === "run" ? this.#runRow(entry) : this.#stretchRow(entry),
    );
    const older = () => {
      this.#limit = Math.min(this.#limit * 3, MOST_RUNS);
      return this.show(this.#job);
    };
    const foot =
      hasMore &&
      this.#limit < MOST_RUNS &&
      h("footer.card-foot", {}, action("Show older runs", older, "plain"));
    const none =
      !rows.length &&
      empty("No runs yet", "Run now starts one. Test gates tries it without a model or a message.");
    const zone = h("span.small.muted", {}, `Times in ${this.#job.timezone}`);
    patch(this.element, card("Runs", zone, none, h("div.runs", {}, rows), foot));
  }
}

// A stretch grows at its newer end, so the run before it is what names it.
const keyOf = (stretch) => `after ${stretch.older}`;
const countOf = (stretch) => Object.values(stretch.outcomes).reduce((a, b) => a + b);

function runLine(run) {
  const unsent = run.deliveries.filter((each) => each.state !== "sent");
  const tags = [
    unsent.some((each) => each.error)
      ? h("span.tag.bad", {}, "not delivered")
      : unsent.length > 0 && h("span.tag.warn", {}, "not delivered yet"),
    run.warnings.length > 0 && h("span.tag.warn", {}, "warning"),
    run.trigger !== "schedule" && h("span.tag", {}, run.trigger.replace("_", "-")),
    run.model_calls > 0 && run.cost_usd > 0 && h("span.cost", {}, dollars(run.cost_usd)),
  ];
  const when = h("span.when", {}, moment(run.started_at));
  return h(
    "summary",
    {},
    when,
    isAction(run)
      ? h("span.badge.silent", {}, capital(run.reason === "action" ? "by hand" : run.reason))
      : outcomeBadge(run.outcome),
    h("span.gist.cut", {}, gist(run)),
    h("span.tags", {}, tags),
  );
}

// Something that the owner did, such as a drop, is filed as a cancelled run with a reason.
const isAction = (run) => run.outcome === "cancelled" && run.reason;

function gist(run) {
  if (isAction(run)) return run.gates.at(-1)?.detail;
  if (run.error && run.outcome !== "ok") return sentence(run.error);
  if (run.outcome !== "ok") return reasonText(run.reason) ?? run.gates.at(-1)?.detail;
  return run.model_calls ? unmarked(run.message) : run.message;
}

function stretchLine(stretch) {
  const { first_at: first, last_at: last } = stretch;
  const end = day(first) === day(last) ? clock(last) : moment(last);
  const range = h(
    "span.small",
    {},
    moment(first),
    first.slice(0, 16) !== last.slice(0, 16) && [" – ", end],
  );
  const wakes =
    stretch.wakes > 0 && h("span.tag.warn", {}, `${number(stretch.wakes)} woke the model`);
  return h("summary", {}, h("span", {}, counted(countOf(stretch), "quiet tick")), range, wakes);
}

function stretchFoot(stretch, state, fill) {
  const more = () => {
    state.limit = Math.min(state.limit * 3, MOST_RUNS);
    return fill();
  };
  const forgotten = countOf(stretch) - stretch.rows;
  const rest = forgotten > 0 ? ` Only the count is kept of the oldest ${number(forgotten)}.` : "";
  const hasMore = state.limit < Math.min(stretch.rows, MOST_RUNS);
  return h(
    "div.spread",
    {},
    h("p.small.muted", {}, `${tally(stretch.outcomes)}.${rest}`),
    hasMore && action("Show more", more, "plain"),
  );
}
