// The findings that a job holds, each with its own Drop.

import { get, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { counted, reasonText } from "../lib/words.js";
import { ask } from "../parts/dialogs.js";
import { action, toastWarnings } from "../parts/feedback.js";
import { diff, fewFirst, literal } from "../parts/texts.js";

const CHANGED =
  "Nothing was dropped: that changed while you were reading it. This is what is held now.";

export function holdNote(job, findings, refresh) {
  // Every wake holds its findings while it runs, which is no news.
  if (!findings.length || (job.live_run_id && !job.held_reason)) return null;
  const drop = (label, which) => action(label, () => confirmDrop(job, which, refresh));
  const rows = findings.map((each) => findingRow(each, job, drop("Drop", [each])));
  const line = h("p", {}, `Holding ${counted(findings.length, "finding")}`, fate(job));
  return h(
    "div.note.warn.stack.tight",
    { "data-key": "hold" },
    h("div.spread", {}, line, findings.length > 1 && drop("Drop all", findings)),
    fewFirst(rows),
  );
}

export function findingList(findings, job) {
  return fewFirst(findings.map((each) => findingRow(each, job)));
}

function fate(job) {
  if (job.paused) return ". Held until the job is resumed.";
  const why = job.held_reason ? `: ${reasonText(job.held_reason)}.` : ".";
  return [
    why,
    job.held_until && [" The next wake is on ", moment(job.held_until, job.timezone), "."],
  ];
}

function findingRow({ id, kind, text, at, times }, job, button) {
  const about = ["Found ", moment(at, job.timezone), times > 1 && `, ${counted(times, "time")}`];
  return h(
    "li.finding.stack.tight",
    { "data-key": id },
    h("div.spread", {}, h("p.small.muted", {}, about), button),
    text && (["change", "interim"].includes(kind) ? diff : literal)(text),
  );
}

function confirmDrop(job, shown, refresh) {
  const list = h("div.stack.tight", {}, findingList(shown, job));
  const known = Math.max(...shown.map((each) => each.id));

  async function work() {
    try {
      const ids = shown.map((each) => each.id);
      toastWarnings(await post("crons/drop", { job_id: job.id, ids }));
    } catch (error) {
      if (error.status !== 409) throw error;
      const { findings } = await get("crons/held", { job_id: job.id });
      shown = findings.filter(({ id }) => id > known || shown.some((each) => each.id === id));
      patch(list, findingList(shown, job));
      throw new Error(shown.length ? CHANGED : "Nothing was dropped: that is no longer held.");
    } finally {
      await refresh();
    }
  }

  ask({
    title: "Drop what is held?",
    content: [
      list,
      h("p", {}, "No later run will tell of this. The job goes on from what it last saw."),
    ],
    verb: "Drop",
    style: "danger",
    size: "wide",
    work,
  });
}
