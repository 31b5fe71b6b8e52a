// The job's name, the things to do with it, and notes on a live run, a pause or a hold.

import { get, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { ifStillHere, lastList } from "../lib/place.js";
import { moment, relative } from "../lib/time.js";
import { jobUrl } from "../lib/urls.js";
import { counted, gateText } from "../lib/words.js";
import { labelled, note, stateBadge, strip } from "../parts/basics.js";
import { ask, showDialog } from "../parts/dialogs.js";
import { action, toast, toastWarnings } from "../parts/feedback.js";
import { dryRun } from "../parts/gates.js";
import { findingList, holdNote } from "./held.js";

function teller(job, refresh) {
  return (path, fields) =>
    post(`crons/${path}`, { job_id: job.id, ...fields })
      .then(toastWarnings)
      .then(refresh);
}

export function heading({ job }, refresh) {
  const tell = teller(job, refresh);
  const buttons = [
    action("Run now", () => tell("run"), "primary", { "aria-disabled": job.live_run_id && "true" }),
    action("Test gates", () => testGates(job)),
    job.paused ? action("Resume", () => tell("resume")) : action("Pause", () => pause(tell)),
    h("a.button", { href: `${jobUrl(job.id)}/edit` }, "Edit"),
    action("Duplicate", () => duplicate(job)),
    action("Delete", () => remove(job), "plain.risky"),
  ];
  // By position, so that the focus stays put when Pause becomes Resume.
  buttons.forEach((button, position) => (button.dataset.key = position));
  return h(
    "header.page-head",
    {},
    h("a.back", { href: lastList.address }, "← All jobs"),
    h("div.title", {}, h("h1", {}, job.name), stateBadge(job)),
    h(
      "div.subtitle",
      {},
      h("p.muted", {}, `${job.schedule_display} · ${gateText(job)}`),
      strip(job.recent),
    ),
    h("div.buttons", {}, buttons),
  );
}

export function standing({ job, findings }, refresh) {
  const tell = teller(job, refresh);
  const cancel = action("Cancel run", () => tell("cancel"), "danger");
  return [
    job.live_run_id &&
      h("div.note.running.spread", { "data-key": "live" }, h("p", {}, "A run is going."), cancel),
    job.paused && pauseNote(job),
    job.snoozed_until && snoozeNote(job, () => tell("snooze", { by: "the panel" })),
    holdNote(job, findings, refresh),
  ];
}

function pauseNote(job) {
  const reason = job.paused_reason ? `: ${job.paused_reason.replace(/\.$/, "")}.` : ".";
  const until = job.paused_until && [
    " It resumes by itself on ",
    moment(job.paused_until, job.timezone),
    ".",
  ];
  return h("p.note", { "data-key": "pause" }, "Paused ", relative(job.paused_at), reason, until);
}

function snoozeNote(job, end) {
  const text = h("p", {}, "Snoozed until ", moment(job.snoozed_until, job.timezone), ".");
  return h("div.note.spread", { "data-key": "snooze" }, text, action("End the snooze", end));
}

function pause(tell) {
  const length = { name: "duration", placeholder: "such as 2h; empty for never" };
  ask({
    title: "Pause this job",
    content: [
      labelled("Reason", h("input", { name: "reason", placeholder: "optional" })),
      labelled("Resume by itself after", h("input", { ...length, "data-duration": true })),
    ],
    verb: "Pause",
    work: ({ reason, duration }) =>
      tell("pause", { reason: reason.trim() || null, duration: duration.trim() || null }),
  });
}

async function testGates(job) {
  const result = h("div", { "aria-live": "polite" }, h("p.muted", {}, "Running the gates…"));
  showDialog("Dry run", result);
  const refused = (error) => note("bad", error.message);
  patch(result, await post("crons/test", { job_id: job.id }).then(dryRun, refused));
}

function duplicate(job) {
  const copying = post("crons/duplicate", { job_id: job.id }).then((answer) => {
    toast(["The copy is ", answer.job.name, ". It is paused until you resume it."]);
    return toastWarnings(answer).job;
  });
  return ifStillHere(copying, (copy) => (location.hash = jobUrl(copy.id)));
}

function remove(job) {
  const asking = get("panel/removal", { job_id: job.id });
  return ifStillHere(asking, (losses) => confirmRemoval(job, losses));
}

function confirmRemoval(job, { unreported, unread, findings, readers }) {
  const reader = ({ name, would_pause: wouldPause }) =>
    h(
      "p.note.warn",
      {},
      h("strong", {}, name),
      " reads or follows this job, and will no longer.",
      wouldPause && " It has no other source, so it will be paused.",
    );
  ask({
    title: "Delete this job?",
    content: [
      h(
        "p",
        {},
        h("strong", {}, job.name),
        " goes for good, with its runs, news and output files.",
      ),
      unread > 0 && note("warn", `It has ${counted(unread, "unread message")} in News.`),
      readers.map(reader),
      unreported && [
        note("warn", `It holds ${unreported}, which you will never hear of.`),
        findingList(findings, job),
      ],
    ],
    verb: "Delete",
    style: "danger",
    size: unreported ? "wide" : "",
    work: () => {
      const deleting = post("crons/delete", { job_id: job.id }).then(() =>
        toast(["Deleted ", job.name, "."]),
      );
      return ifStillHere(deleting, () => location.replace(lastList.address));
    },
  });
}
