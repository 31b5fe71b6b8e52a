// One job: where it stands, its items, what it last said, its runs, and its tuning.

import { changesCard, itemsCard } from "../items/cards.js";
import { hiddenCard } from "../items/hidden.js";
import { refreshOpenItem, showItem } from "../items/item.js";
import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { setClock } from "../lib/time.js";
import { approvals } from "../parts/approvals.js";
import { attention } from "../parts/attention.js";
import { heading, standing } from "./heading.js";
import { lastOutput } from "./output.js";
import { repairCard } from "./repair.js";
import { RunsCard } from "./runs.js";
import { monthFacts, scheduleFacts, settings } from "./settings.js";
import { tuningCard } from "./tuning.js";
import { versionsCard } from "./versions.js";
import { whyCard } from "./why.js";

export function jobView(idOrName, runId) {
  let job, options, fingerprint, filled;
  const fetchJob = newestOnly(() => get("panel/job", { job_id: job?.id ?? idOrName }));
  const fetchHidden = newestOnly(() => hiddenCard(job, options, load));
  const openItem = (which) => showItem(job, which, load);
  const [top, hidden, side] = [h("div.stack"), h("div"), h("div.stack")];
  const [output, why, tuning] = [lastOutput(), whyCard(), tuningCard(load)];
  const itemCards = [changesCard(openItem), itemsCard(openItem)];
  const versions = versionsCard();
  const runs = new RunsCard(runId, openItem);

  async function load() {
    options ??= (await get("crons/options")).options;
    const { now, ...data } = await fetchJob();
    if (!element.isConnected) return;
    job = data.job;
    setClock(now);
    // A busy gateway's events do not say whose they are. Most turn out to be another job's.
    const current = JSON.stringify(data);
    if (current === fingerprint && !runs.hasMailOnItsWay) return filled;
    draw(data);
    fingerprint = current;
    await (filled = fill()).catch((error) => {
      fingerprint = null;
      throw error;
    });
  }

  function draw(data) {
    document.title = `${job.name} · wakegate`;
    patch(
      top,
      heading(data, load),
      approvals(data.approvals, load),
      standing(data, load),
      attention(data, load),
      repairCard(job, load),
    );
    patch(side, scheduleFacts(data), monthFacts(data.month), settings(data, options));
    why.show(job);
    tuning.show(job, options);
  }

  // The cards that ask for their own data.
  const fill = () =>
    Promise.all([
      runs.show(job).then((last) => output.show(job, last)),
      versions.show(job),
      refreshOpenItem(job),
      fetchHidden().then((card) => patch(hidden, card)),
      ...itemCards.map((card) => (job.has_items ? card.show(job) : (card.element.hidden = true))),
    ]);

  const cards = [...itemCards, output, versions, runs, tuning].map((card) => card.element);
  const columns = h(
    "div.columns",
    {},
    h("div.stack", {}, cards),
    h("div.stack", {}, why.element, tuning.hint, hidden, side),
  );
  const element = h("div.stack", {}, top, columns);
  return {
    element,
    load,
    onShown: () => runs.showLinked(),
    concerns: (event) => !fingerprint || !event.job_id || event.job_id === job.id,
  };
}
