// A toast when a job reports or fails, unless `toast_notifications` is off or it is acknowledged.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { jobUrl } from "../lib/urls.js";
import { toast } from "./feedback.js";

const VERBS = { ok: "has a report", failed: "failed" };
const LEAST_GAP = 5000;

let lastAt = -Infinity;

export async function announce({ reason, outcome, job_id: id }) {
  const isNews = reason === "cron_complete" && id && VERBS[outcome];
  if (!isNews || location.hash.startsWith(jobUrl(id)) || performance.now() - lastAt < LEAST_GAP)
    return;
  lastAt = performance.now();
  const ask = (path) => get(`crons/${path}`, { job_id: id }).catch(() => ({}));
  const [{ job }, { incidents }] = await Promise.all([
    ask("show"),
    outcome === "failed" && ask("incidents"),
  ]);
  const isKnown = incidents?.length && incidents.every((each) => each.state === "acknowledged");
  if (job?.toast_notifications && !isKnown)
    toast([h("a", { href: jobUrl(id) }, job.name), ` ${VERBS[outcome]}.`]);
}
