// One job: where it stands, what it last said, its runs, and the lab.

import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { setClock } from "../lib/time.js";
import { approvals } from "../parts/approvals.js";
import { attention } from "../parts/attention.js";
import { heading, standing } from "./heading.js";
import { lab } from "./lab.js";
import { lastOutput } from "./output.js";
import { RunsCard } from "./runs.js";
import { monthFacts, scheduleFacts, settings } from "./settings.js";
import { whyCard } from "./why.js";

export function jobView(idOrName, runId) {
  let id = idOrName;
  let options, fingerprint, filled;
  const fetchJob = newestOnly(() => get("panel/job", { job_id: id }));
  const [top, side] = [h("div.stack"), h("div.stack")];
  const [output, why, tuning] = [lastOutput(), whyCard(), lab(load)];
  const runs = new RunsCard(runId);

  async function load() {
    options ??= (await get("crons/options")).options;
    const { now, ...data } = await fetchJob();
    const { job } = data;
    id = job.id;
    setClock(now);
    // A busy gateway's events do not say whose they are. Most turn out to be another job's.
    const current = JSON.stringify(data);
    if (current === fingerprint && !runs.hasMailOnItsWay) return filled;
    if (element.isConnected) document.title = `${job.name} · wakegate`;
    patch(
      top,
      heading(data, load),
      approvals(data.approvals, load),
      standing(data, load),
      attention(data, load),
    );
    patch(side, scheduleFacts(data), monthFacts(data.month), settings(data, options));
    why.show(job);
    tuning.show(job, options);
    fingerprint = current;
    try {
      await (filled = runs.show(job).then((last) => output.show(job, last)));
    } catch (error) {
      fingerprint = null;
      throw error;
    }
  }

  const columns = h(
    "div.columns",
    {},
    h("div.stack", {}, output.element, runs.element, tuning.element),
    h("div.stack", {}, why.element, tuning.hint, side),
  );
  const element = h("div.stack", {}, top, columns);
  return {
    element,
    load,
    onShown: () => runs.showLinked(),
    concerns: (event) => !fingerprint || !event.job_id || event.job_id === id,
  };
}
