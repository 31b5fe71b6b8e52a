// Tuning a job on its own history: suggested noise filters, and a backtest of any settings.

import { fieldSet, valueOf } from "../form/fields.js";
import { post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { counted, number } from "../lib/words.js";
import { card, note, sentence } from "../parts/basics.js";
import { action, toast, toastWarnings } from "../parts/feedback.js";
import { attempt } from "../parts/refusal.js";
import { diff, folded, literal, titled } from "../parts/texts.js";

const HOLDS_ONLY = "See what a cooldown or active hours would have done to this job's past wakes.";

const ON_REQUEST =
  "With this many items, looking for noise takes a while. Press “Look again” to start.";
const MOST_ITEMS_UNASKED = 5000;
// Until a job has this many looks, each new one can change what is found.
const ENOUGH_LOOKS = 20;

// A search can take minutes, and a browser has only six connections, so there is one at most.
let searching;
addEventListener("hashchange", () => searching?.abort());

export function tuningCard(refresh) {
  const [element, hint, found, trial] = [h("div"), h("div"), h("div.stack"), h("div")];
  let job, tuned, searched;

  async function apply(fields) {
    toastWarnings(await post("crons/update", { job_id: job.id, ...fields }));
    toast("Applied. It takes effect on the next tick.");
    await refresh();
  }

  async function search() {
    const { last_run_at: at } = job;
    searched = null;
    searching?.abort();
    const { signal } = (searching = new AbortController());
    patch(found, h("p.muted", {}, "Looking for noise in this job's history…"));
    patch(hint);
    const answer = await post("crons/noise", { job_id: job.id }, signal).catch((error) => ({
      error,
    }));
    if (signal.aborted) return;
    searched = { at, isShort: answer.observations < ENOUGH_LOOKS };
    if (isOutdated()) return search();
    patch(found, answer.error ? note("bad", answer.error.message) : suggestions(answer, apply));
    patch(
      hint,
      pointer(
        answer.suggestions?.find((each) => each.recommended),
        found,
      ),
    );
  }

  function isOutdated() {
    return searched?.isShort && searched.at !== job.last_run_at;
  }

  function show(current, options) {
    job = current;
    const isMonitor = Boolean(job.source);
    const tunable = options.filter(({ group, name }) =>
      isMonitor
        ? ["filter", "items", "hold"].includes(group)
        : group === "hold" && name !== "settle",
    );
    // A suggestion or a backtest builds on the job's filters, so it goes when they change.
    const settings = JSON.stringify([job.source, tunable.map((option) => valueOf(job, option))]);
    if (settings === tuned) return void (isOutdated() && search());
    const isFirst = !tuned;
    tuned = settings;
    trial.replaceChildren(backtestForm(job, tunable, apply));
    again.hidden = !isMonitor;
    if (isFirst)
      element.append(
        card("Tuning", again, h("div.stack", {}, found, folded("Backtest other settings", trial))),
      );
    if (isMonitor && !(job.item_status?.count > MOST_ITEMS_UNASKED)) return void search();
    searching?.abort();
    searched = null;
    patch(hint);
    patch(found, h("p.muted", {}, isMonitor ? ON_REQUEST : HOLDS_ONLY));
  }

  const again = action("Look again", search, "plain");
  return { element, hint, show };
}

// The card is below the runs, where a saving could go unseen.
function pointer(best, target) {
  if (!(best?.wakes_after < best?.wakes_before)) return null;
  const go = () => {
    target.scrollIntoView({ block: "center" });
    target.querySelector("button").focus();
  };
  const text = `This source is noisy. A filter would have left ${number(best.wakes_after)} of its last ${counted(best.wakes_before, "wake")}.`;
  return h("div.note.good.spread", {}, h("p", {}, text), action("See it", go));
}

function suggestions(answer, apply) {
  const rows = answer.suggestions.map((each) => suggestion(each, answer.observations, apply));
  return [rows, answer.note && h("p.muted", {}, sentence(answer.note))];
}

function suggestion(each, observations, apply) {
  const gain = h(
    "p",
    {},
    h("strong", {}, saving(each)),
    h("span.muted", {}, ` over the last ${counted(observations, "tick")} `),
    each.recommended
      ? h("span.tag.good", {}, "recommended")
      : h("span.tag.warn", {}, "check what it hides"),
  );
  return h(
    "div.suggestion.stack.tight",
    {},
    h(
      "div.spread",
      {},
      gain,
      action("Apply", () => apply(each.fields), each.recommended ? "primary" : ""),
    ),
    h("p", {}, each.why),
    literal(each.flags.map(quoted).join(" ").replaceAll(" --monitor", "\n--monitor")),
    each.hides.length > 0 && titled("It hides", literal(each.hides.join("\n"))),
  );
}

function saving(each) {
  return each.wakes_after < each.wakes_before
    ? `${counted(each.wakes_after, "wake")} instead of ${number(each.wakes_before)}`
    : "As many wakes, with less for the model to read,";
}

function quoted(word) {
  return /^[\w.,:=/@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function backtestForm(job, options, apply) {
  const fields = fieldSet(options, job);
  const result = h("div.stack", { "aria-live": "polite" });
  const button = h("button", {}, "Replay history");

  async function replay() {
    const changes = fields.changes();
    const answer = await post("crons/backtest", { job_id: job.id, ...changes });
    if (JSON.stringify(changes) !== JSON.stringify(fields.changes())) return;
    const offer =
      Object.keys(changes).length > 0 &&
      h(
        "div.buttons",
        {},
        action("Apply these settings", () => apply(changes), "primary"),
      );
    patch(
      result,
      note("plain", answer.summary),
      answer.warnings.map((text) => note("warn", text)),
      dropped(answer),
      offer,
    );
  }

  function onsubmit(event) {
    event.preventDefault();
    attempt(button, replay, result);
  }

  const grid = h(
    "div.fields",
    {},
    options.map((option) => fields.element(option.name)),
  );
  const parts = [grid, h("div.buttons", {}, button), result];
  return h("form.stack", { onsubmit, oninput: () => patch(result) }, parts);
}

function dropped({ dropped: changes, dropped_more: more, timezone }) {
  const rows = changes.map((change) => [
    h("p.small.muted", {}, moment(change.at, timezone)),
    diff(change.diff),
  ]);
  const list = h(
    "div.stack.tight",
    {},
    rows,
    more > 0 && h("p.small.muted", {}, `And ${number(more)} more.`),
  );
  return changes.length > 0 && folded("Changes you would not have heard of", list, true);
}
