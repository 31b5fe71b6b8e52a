// One page of jobs, and the controls that choose it.

import { h } from "../lib/dom.js";
import { moment, relative } from "../lib/time.js";
import { capital, gateText, number } from "../lib/words.js";
import { empty, jobUrl, legend, sentence, stateBadge, strip } from "../parts/basics.js";

const OUTCOMES = [
  ["no_change", "Quiet"],
  ["ok", "Reported"],
  ["held", "Held"],
  ["failed", "Failed"],
];

export function stateFilter({ scheduled, paused, completed }, chosen, go) {
  const counts = { "": scheduled + paused + completed, scheduled, paused, completed };
  return Object.entries(counts).map(([state, count]) => {
    const attributes = {
      "aria-pressed": String(state === chosen),
      onclick: () => go({ state, page: 1 }),
    };
    return h(
      "button",
      attributes,
      capital(state || "all"),
      " ",
      h("span.count", {}, number(count)),
    );
  });
}

export function jobList(jobs) {
  if (!jobs.length)
    return empty(
      "No job matches",
      "Search looks at names and ids. Try fewer letters, or another state.",
    );
  return h("ul.jobs", {}, jobs.map(row));
}

function row(job) {
  const name = h("a.name", { href: jobUrl(job.id) }, job.name);
  const about = h("p.small.muted.cut", {}, `${job.schedule_display} · ${gateText(job)}`);
  const [when, detail] = next(job);
  return h(
    "li.job",
    { "data-key": job.id },
    h("div.who", {}, h("p.cut", {}, name), about),
    h("div.state", {}, stateBadge(job)),
    strip(job.recent),
    h("div.next", {}, h("p.cut", {}, when), h("p.small.muted", {}, detail)),
  );
}

function next(job) {
  const last = job.last_run_at ? ["last ran ", relative(job.last_run_at)] : "never ran";
  if (job.next_run_at) return [relative(job.next_run_at), moment(job.next_run_at, job.timezone)];
  if (job.paused_until)
    return [["resumes ", relative(job.paused_until)], moment(job.paused_until, job.timezone)];
  if (job.state === "paused") return [job.paused_reason ?? "until resumed", last];
  return [job.state === "completed" ? "no runs left" : "when triggered", last];
}

export function pager({ total, per_page: size }, page, go) {
  const turn = (label, to, isPossible) =>
    h(
      "button",
      { "aria-disabled": String(!isPossible), onclick: () => isPossible && go({ page: to }) },
      label,
    );
  const range = `${number((page - 1) * size + 1)}–${number(Math.min(page * size, total))} of ${number(total)}`;
  const buttons = [
    turn("Previous", page - 1, page > 1),
    turn("Next", page + 1, page * size < total),
  ];
  const pages =
    total > size &&
    h("nav.buttons", { "aria-label": "Pages" }, h("span.small.muted", {}, range), buttons);
  return total > 0 && h("footer.card-foot", {}, legend(OUTCOMES), pages);
}

export function welcome() {
  const advice =
    "A job looks at a page or runs a script on a schedule, and wakes the model only when " +
    "something happened. Jobs made with `wakegate cron create` appear here too.";
  const button = h("a.button.primary", { href: "#/new" }, "Create the first job");
  return h("section.card.centred", {}, empty("No jobs yet", sentence(advice)), button);
}
