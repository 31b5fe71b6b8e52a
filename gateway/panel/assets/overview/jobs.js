// One page of jobs, and the controls that choose it.

import { h } from "../lib/dom.js";
import { moment, relative } from "../lib/time.js";
import { jobUrl } from "../lib/urls.js";
import { capital, gateText } from "../lib/words.js";
import { empty, legend, stateBadge, strip, unfolding } from "../parts/basics.js";
import { segments } from "../parts/pager.js";

const OUTCOMES = [
  ["no_change", "Quiet"],
  ["ok", "Reported"],
  ["held", "Held"],
  ["failed", "Failed"],
];

export function stateFilter({ scheduled, paused, completed }, chosen, choose) {
  const counts = { "": scheduled + paused + completed, scheduled, paused, completed };
  const choices = Object.entries(counts).map(([state, n]) => [state, capital(state || "all"), n]);
  return segments(choices, chosen, choose);
}

export function jobList(jobs, boxOf) {
  if (!jobs.length)
    return empty(
      "No job matches",
      "Search looks at names and ids. Try fewer letters, or another state or tag.",
    );
  return h(
    "ul.jobs.selectable",
    {},
    jobs.map((job) => row(job, boxOf(job))),
  );
}

function row(job, box) {
  const name = h("a.name", { href: jobUrl(job.id) }, job.name);
  const tags = job.tags.map((tag) => h("span.tag", {}, tag));
  const about = h(
    "div.small.muted",
    {},
    unfolding(`${job.schedule_display} · ${gateText(job)}`, 80),
  );
  const [when, detail] = next(job);
  return h(
    "li.job",
    { "data-key": job.id },
    box,
    h("div.who", {}, h("p", {}, name, tags), about),
    h("div.state", {}, stateBadge(job)),
    strip(job.recent),
    h("div.next", {}, when, h("p.small.muted", {}, detail)),
  );
}

function next(job) {
  const last = job.last_run_at ? ["last ran ", relative(job.last_run_at)] : "never ran";
  if (job.next_run_at) return [relative(job.next_run_at), moment(job.next_run_at, job.timezone)];
  if (job.paused_until)
    return [["resumes ", relative(job.paused_until)], moment(job.paused_until, job.timezone)];
  if (job.state === "paused") return [unfolding(job.paused_reason ?? "until resumed", 60), last];
  return [job.state === "completed" ? "no runs left" : "when triggered", last];
}

export const listFoot = (pages) => h("footer.card-foot", {}, legend(OUTCOMES), pages);
