// Less like this: what could be muted in a report or a change, and what each would have hidden.

import { get, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { ifStillHere } from "../lib/place.js";
import { capital, counted, number } from "../lib/words.js";
import { note } from "../parts/basics.js";
import { ask } from "../parts/dialogs.js";
import { action, toast } from "../parts/feedback.js";
import { titled } from "../parts/texts.js";
import { changeList } from "./change.js";
import { lossBy } from "./hidden.js";

const TITLE = "Less like this";
const SORTS = { field: "A field", item: "An item", kind: "A kind of change" };
const ONLY_NOTED = "If most of a job's reports are unwanted, you are offered a tighter gate.";

// `about` has a `job_id` and a report's `run_id`, or the `run_id` and the `item` of one change.
export function lessButton(about, attributes) {
  const facts = () =>
    Promise.all([
      get("panel/job", { job_id: about.job_id }),
      get("crons/mutes", { ...about, examples: true }),
    ]);
  const open = () => ifStillHere(facts(), ([{ job }, found]) => choose(about, job, found));
  return action(TITLE, open, "plain.less", attributes);
}

export const lessOfRun = (run, job) =>
  job.has_items && run.outcome === "ok" && lessButton({ job_id: job.id, run_id: run.id });

function choose(about, job, found) {
  const isReport = !about.item;
  if (!isReport && !found.offers.length) return toast("There is nothing left to mute in that.");
  const shown = h("div.stack.tight", { "aria-live": "polite" });

  function choice(offer) {
    const onchange = () => patch(shown, preview(offer, job, found));
    const radio = { type: "radio", name: "mute", value: offer.mute, required: true, onchange };
    const hides = offer.mute && h("span.small.muted", {}, counted(offer.changes, "change"));
    return h("label.inline", {}, h("input", radio), h("span", {}, capital(offer.label)), hides);
  }

  const group = (title, offers) =>
    offers.length > 0 && h("fieldset", {}, h("legend", {}, title), offers.map(choice));
  const groups = Object.entries(SORTS).map(([sort, title]) =>
    group(
      title,
      found.offers.filter((offer) => offer.mute.startsWith(`${sort}:`)),
    ),
  );
  const nothing = isReport && group("Nothing", [{ mute: "", label: "only mark it as unwanted" }]);
  patch(shown, h("p.muted", {}, "Choose what to mute, and see first what it would have hidden."));
  const content = h("div.choosing", {}, h("div.stack", {}, groups, nothing), shown);
  const work = ({ mute }) => apply(about, mute);
  ask({ title: TITLE, content, verb: "Apply", size: "wide", work });
}

function preview({ mute, changes, wakes }, job, found) {
  if (!mute) return h("p", {}, ONLY_NOTED);
  const sum =
    `In the last ${found.days} days, this would have hidden ${number(changes)} of ` +
    `${counted(found.changes, "change")}, and saved ${number(wakes)} of ` +
    `${counted(found.wakes, "wake")}.`;
  const isAll = changes === found.changes && changes > 1;
  const loss = lossBy(job, mute) || (isAll && "That is everything that it told you lately.");
  const examples = found.examples[mute];
  return [
    h("p", {}, sum),
    loss && note("warn", loss),
    examples.length > 0 && titled("Such as", changeList(examples, job, { isNamed: true })),
  ];
}

async function apply({ job_id: jobId, run_id: runId, item }, mute) {
  // One change does not speak for its report, and an old report's run may be gone.
  if (!item)
    await post("crons/unwanted", { run_id: runId }).catch((error) => {
      if (error.status !== 404 || !mute) throw error;
    });
  if (!mute) return toast("Marked as unwanted.");
  const fields = { job_id: jobId, mute: [mute], by: "the panel" };
  const { changed } = await post("crons/mute", fields);
  const undo = () => post("crons/unmute", fields).then(() => toast("Unmuted."));
  toast(["Muted. ", changed && action("Undo", undo, "plain")], "good");
}
