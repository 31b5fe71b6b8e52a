// What a read-only link shows besides News: the jobs' names, and each job's items.

import { changesCard, itemsCard } from "../items/cards.js";
import { refreshOpenItem, showItem } from "../items/item.js";
import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { lastList } from "../lib/place.js";
import { relative, setClock } from "../lib/time.js";
import { jobUrl, showInAddress } from "../lib/urls.js";
import { empty } from "../parts/basics.js";
import { toastError } from "../parts/feedback.js";
import { pager, searchBox } from "../parts/pager.js";

const reportsUrl = (job) => `#/news?job_id=${job.id}`;
const lastLook = ({ last_run_at: at }) =>
  h("p.small.muted", {}, at ? ["last ran ", relative(at)] : "never ran");

export function sharedJobs(address) {
  const query = {
    q: address.get("q") ?? "",
    page: Math.max(parseInt(address.get("page")) || 1, 1),
  };
  const fetchPage = newestOnly(() => get("shared/jobs", query));
  const list = h("div");
  const search = searchBox("Search jobs", query.q, (q) => go({ q, page: 1 }));

  function go(change) {
    showInAddress("#/", Object.assign(query, change));
    return load().catch(toastError);
  }

  async function load() {
    const data = await fetchPage();
    if (!list.isConnected) return;
    document.title = "wakegate";
    setClock(data.now);
    const pages = pager(data, query.page, list, (page) => go({ page }));
    patch(
      list,
      data.jobs.length ? h("ul.jobs", {}, data.jobs.map(row)) : empty("No job is here"),
      pages && h("footer.card-foot", {}, pages),
    );
  }

  const head = h("header.card-head", {}, h("h1", {}, "Jobs"), search);
  const element = h("section.narrow.card.flush", { "aria-label": "Jobs" }, head, list);
  return { element, load, concerns: () => true };
}

function row(job) {
  const name = h("a.name", { href: job.has_items ? jobUrl(job.id) : reportsUrl(job) }, job.name);
  return h("li.job.brief", { "data-key": job.id }, name, lastLook(job));
}

export function sharedJob(idOrName) {
  let job;
  const open = (which) => showItem(job, which);
  const [head, cards] = [h("header.page-head"), [changesCard(open), itemsCard(open)]];

  async function load() {
    const found = await get("shared/job", { job_id: job?.id ?? idOrName });
    if (!head.isConnected) return;
    job = { ...found, when: found.has_condition, named_fields: [], mute: [] };
    document.title = `${job.name} · wakegate`;
    patch(
      head,
      h("a.back", { href: lastList.address }, "← All jobs"),
      h("div.title", {}, h("h1", {}, job.name)),
      h("div.subtitle", {}, lastLook(job)),
      h("div.buttons", {}, h("a.button", { href: reportsUrl(job) }, "Its reports")),
    );
    if (job.has_items)
      await Promise.all([refreshOpenItem(job), ...cards.map((card) => card.show(job))]);
  }

  const parts = cards.map((card) => card.element);
  const concerns = (event) => !job || !event.job_id || event.job_id === job.id;
  return { element: h("div.narrow.stack", {}, head, parts), load, concerns };
}
