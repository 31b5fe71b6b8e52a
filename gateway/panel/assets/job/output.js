// The job's newest report or failure.

import { lessOfRun } from "../items/less.js";
import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { card, empty } from "../parts/basics.js";
import { pictures } from "../parts/pictures.js";
import { literal, reply } from "../parts/texts.js";

export function lastOutput() {
  const element = h("div.last-output");
  const fetchRun = newestOnly((job, runId) => get("panel/run", { job_id: job.id, run_id: runId }));
  let shown;

  async function show(job, runId) {
    const wanted = `${runId} ${job.timezone}`;
    if (wanted === shown) return;
    patch(
      element,
      runId ? filled(await fetchRun(job, runId), job) : card("Last output", null, nothingYet()),
    );
    shown = wanted;
  }

  return { element, show };
}

function filled(page, job) {
  const { run } = page;
  const when = h("span.small.muted", {}, moment(run.started_at, run.timezone));
  return card(
    "Last output",
    h("div.buttons", {}, lessOfRun(run, job), when),
    h(
      "div.stack",
      {},
      run.error && literal(run.error, "bad"),
      page.reply && reply(page),
      pictures(page.pictures),
    ),
  );
}

function nothingYet() {
  return empty("Nothing to report yet", "The newest report or failure will be here.");
}
