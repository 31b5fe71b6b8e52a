// The Runs card. Quiet stretches are one line each, and whatever is open stays open.

import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { clock, day, moment } from "../lib/time.js";
import { counted, dollars, number, reasonText, tally } from "../lib/words.js";
import { card, empty, note, outcomeBadge } from "../parts/basics.js";
import { action, toast } from "../parts/feedback.js";
import { runBody } from "./run.js";

const STEP = 12;
const MOST_RUNS = 1000;
const MOST_KEPT_OPEN = 100;

export function runsCard(showLastOutput) {
  const element = h("div.runs-card");
  // By run id: {page, error, version}. By stretch: {runs, limit, version}.
  const [openRuns, openStretches] = [new Map(), new Map()];
  let job;
  let timeline = { entries: [] };
  let limit = STEP;

  const fetchTimeline = newestOnly(() => {
    const keep = timeline.entries.map((entry) => entry.id).filter((id) => openRuns.has(id));
    return get("panel/timeline", { job_id: job.id, limit, keep: keep.slice(-MOST_KEPT_OPEN).join() });
  });

  async function show(current = job) {
    job = current;
    timeline = await fetchTimeline();
    draw();
    const fills = timeline.entries.map((entry) => (entry.kind === "run" ? fillRun(entry) : fillStretch(entry)));
    await Promise.all([showLastOutput(job, timeline.last_output), ...fills]);
  }

  async function fillRun(run) {
    const [state, version] = [openRuns.get(run.id), JSON.stringify(run)];
    if (!state || state.version === version) return;
    state.version = version;
    const answer = await get("panel/run", { job_id: job.id, run_id: run.id }).catch((error) => error);
    if (state.version !== version) return;
    Object.assign(state, answer instanceof Error ? { error: answer, version: null } : { page: answer });
    draw();
  }

  async function fillStretch(stretch) {
    const state = openStretches.get(keyOf(stretch));
    const version = JSON.stringify([stretch, state?.limit]);
    if (!state || state.version === version || !stretch.rows) return;
    const query = { job_id: job.id, before: stretch.newer, limit: Math.min(state.limit, stretch.rows) };
    const { runs } = await get("crons/runs", query);
    const listed = new Set([...runs, ...timeline.entries].map((run) => run.id));
    const beingRead = state.runs.filter((run) => openRuns.has(run.id) && !listed.has(run.id));
    Object.assign(state, { version, runs: [...runs, ...beingRead] });
    draw();
  }

  function toggler(states, key, initial, fill) {
    return ({ target }) => {
      // Building an open <details> fires this too, even if it never joins the page.
      if (!target.isConnected || target.open === states.has(key)) return;
      if (target.open) states.set(key, initial());
      else states.delete(key);
      draw();
      fill().catch((error) => toast(error.message, "bad"));
    };
  }

  function runRow(run) {
    const state = openRuns.get(run.id);
    const waiting = state?.error ? note("bad", state.error.message) : h("p.muted", {}, "Loading…");
    const attributes = { "data-key": run.id, open: Boolean(state), ontoggle: toggler(openRuns, run.id, () => ({}), () => fillRun(run)) };
    return h("details.run", attributes, runLine(run), state && h("div.body", {}, state.page ? runBody(state.page) : waiting));
  }

  function stretchRow(stretch) {
    const key = keyOf(stretch);
    const state = openStretches.get(key);
    const fill = () => fillStretch(stretch);
    const ontoggle = toggler(openStretches, key, () => ({ runs: [], limit: STEP }), fill);
    const inside = state && h("div.nested", {}, state.runs.map(runRow), stretchFoot(stretch, state, fill));
    return h("details.quiet", { "data-key": key, open: Boolean(state), ontoggle }, stretchLine(stretch), inside);
  }

  function draw() {
    const rows = timeline.entries.map((entry) => (entry.kind === "run" ? runRow(entry) : stretchRow(entry)));
    const older = () => {
      limit = Math.min(limit * 3, MOST_RUNS);
      return show();
    };
    const foot = timeline.has_more && limit < MOST_RUNS && h("footer.card-foot", {}, action("Show older runs", older, "plain"));
    const none = !rows.length && empty("No runs yet", "Run now starts one. Test gates tries it without a model or a message.");
    patch(element, card("Runs", h("span.small.muted", {}, `Times in ${job.timezone}`), none, h("div.runs", {}, rows), foot));
  }

  const hasMailOnItsWay = () => timeline.entries.some((run) => run.deliveries?.some((each) => each.state === "pending"));
  return { element, show, hasMailOnItsWay };
}

// A stretch grows at its newer end, so the run before it is what names it.
const keyOf = (stretch) => `after ${stretch.older}`;
const countOf = (stretch) => Object.values(stretch.outcomes).reduce((a, b) => a + b);

function runLine(run) {
  const text = run.error ?? (run.outcome === "ok" ? run.message : reasonText(run.reason)) ?? run.gates.at(-1)?.detail;
  const isUndelivered = run.deliveries.some((each) => each.state !== "sent" && each.error);
  const tags = [
    isUndelivered && h("span.tag.bad", {}, "not delivered"),
    run.warnings.length > 0 && h("span.tag.warn", {}, "warning"),
    run.trigger !== "schedule" && h("span.tag", {}, run.trigger.replace("_", "-")),
    run.model_calls > 0 && run.cost_usd > 0 && h("span.cost", {}, dollars(run.cost_usd)),
  ];
  const when = h("span.when", {}, moment(run.started_at));
  return h("summary", {}, when, outcomeBadge(run.outcome), h("span.gist.cut", {}, text), h("span.tags", {}, tags));
}

function stretchLine(stretch) {
  const { first_at: first, last_at: last } = stretch;
  const end = day(first) === day(last) ? clock(last) : moment(last);
  const range = h("span.small", {}, moment(first), first.slice(0, 16) !== last.slice(0, 16) && [" – ", end]);
  return h("summary", { title: tally(stretch.outcomes) }, h("span", {}, counted(countOf(stretch), "quiet tick")), range);
}

function stretchFoot(stretch, state, fill) {
  const more = () => {
    state.limit = Math.min(state.limit * 3, MOST_RUNS);
    return fill();
  };
  const forgotten = countOf(stretch) - stretch.rows;
  const rest = forgotten > 0 ? ` Only the count is kept of the oldest ${number(forgotten)}.` : "";
  const hasMore = state.limit < Math.min(stretch.rows, MOST_RUNS);
  return h("div.spread", {}, h("p.small.muted", {}, `${tally(stretch.outcomes)}.${rest}`), hasMore && action("Show more", more, "plain"));
}
