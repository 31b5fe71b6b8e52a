// The job's name, the things to do with it, and notes on a pause or a hold.

import { post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment, relative } from "../lib/time.js";
import { counted, gateText, reasonText } from "../lib/words.js";
import { jobUrl, note, stateBadge, strip } from "../parts/basics.js";
import { action, ask, openDialog, toast, toastWarnings } from "../parts/feedback.js";
import { dryRun } from "../parts/gates.js";
import { diff, folded, literal } from "../parts/texts.js";

export function heading({ job }, refresh) {
  const tell = (path, fields) =>
    post(`crons/${path}`, { job_id: job.id, ...fields })
      .then(toastWarnings)
      .then(refresh);
  const buttons = [
    job.live_run_id
      ? action("Cancel run", () => tell("cancel"), "danger")
      : action("Run now", () => tell("run"), "primary"),
    action("Test gates", () => testGates(job)),
    job.paused ? action("Resume", () => tell("resume")) : action("Pause", () => pause(tell)),
    h("a.button", { href: `${jobUrl(job.id)}/edit` }, "Edit"),
    action("Duplicate", () => duplicate(job)),
    action("Delete", () => remove(job), "plain.risky"),
  ];
  // By position, so that the focus stays put when Run becomes Cancel, or Pause becomes Resume.
  buttons.forEach((button, position) => (button.dataset.key = position));
  return h(
    "header.page-head",
    {},
    h("a.back", { href: "#/" }, "← All jobs"),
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
  // Every wake holds its findings while it runs, which is no news.
  const isHolding = job.held > 0 && (job.held_reason || !job.live_run_id);
  return [job.paused && pauseNote(job), isHolding && holdNote(job, findings, refresh)];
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

function holdNote(job, findings, refresh) {
  const drop = () =>
    ask({
      title: "Drop what is held?",
      content: h(
        "p",
        {},
        "You will not hear of these findings. The job goes on from what it last saw.",
      ),
      verb: "Drop",
      style: "danger",
      work: () => post("crons/drop", { job_id: job.id }).then(refresh),
    });
  const why = job.held_reason ? `: ${reasonText(job.held_reason)}.` : ".";
  const until = job.held_until && [
    " The next wake is on ",
    moment(job.held_until, job.timezone),
    ".",
  ];
  const texts = findings
    .filter((each) => each.text)
    .map((each) => (each.kind === "change" ? diff : literal)(each.text));
  const line = h("p", {}, `Holding ${counted(job.held, "finding")}`, why, until);
  return h(
    "div.note.warn",
    { "data-key": "hold" },
    h("div.spread", {}, line, action("Drop", drop)),
    texts.length > 0 && folded("What is held", h("div.stack", {}, texts)),
  );
}

function pause(tell) {
  const field = (label, name, placeholder) =>
    h("label.field", {}, label, h("input", { name, placeholder, autocomplete: "off" }));
  ask({
    title: "Pause this job",
    content: [
      field("Reason", "reason", "optional"),
      field("Resume by itself after", "duration", "such as 2h; empty for never"),
    ],
    verb: "Pause",
    work: ({ reason, duration }) =>
      tell("pause", { reason: reason.trim() || null, duration: duration.trim() || null }),
  });
}

async function testGates(job) {
  const result = h("div", { "aria-live": "polite" }, h("p.muted", {}, "Running the gates…"));
  const close = h(
    "div.buttons.end",
    {},
    action("Close", () => dialog.close()),
  );
  const dialog = openDialog("Dry run", h("div.stack", {}, result, close), "wide");
  patch(
    result,
    await post("crons/test", { job_id: job.id }).then(dryRun, (error) =>
      note("bad", error.message),
    ),
  );
}

async function duplicate(job) {
  const answer = await post("crons/duplicate", { job_id: job.id });
  toast("This is the copy. It is paused until you resume it.");
  toastWarnings(answer);
  location.hash = jobUrl(answer.job.id);
}

function remove(job) {
  ask({
    title: "Delete this job?",
    content: h(
      "p",
      {},
      h("strong", {}, job.name),
      " goes for good, with its runs and output files.",
    ),
    verb: "Delete",
    style: "danger",
    work: async () => {
      toastWarnings(await post("crons/delete", { job_id: job.id }));
      toast(["Deleted ", job.name, "."]);
      location.hash = "#/";
    },
  });
}
