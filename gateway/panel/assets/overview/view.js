// The first page: problems, this month's sums, and the jobs.

import { get, newestOnly } from "../lib/api.js";
import { debounced, h, patch } from "../lib/dom.js";
import { setClock } from "../lib/time.js";
import { number } from "../lib/words.js";
import { attention } from "../parts/attention.js";
import { action, toast } from "../parts/feedback.js";
import { jobList, pager, stateFilter, welcome } from "./jobs.js";
import { monthCard } from "./month.js";

const FEW_PROBLEMS = 4;
const MANY_PROBLEMS = 200;

export function overview(address) {
  const query = {
    q: address.get("q") ?? "",
    state: address.get("state") ?? "",
    page: Math.max(parseInt(address.get("page")) || 1, 1),
  };
  let problems = FEW_PROBLEMS;
  const fetchPage = newestOnly(() => get("panel/overview", { ...query, problems }));
  const [top, filter, list] = [
    h("div.stack"),
    h("div.segments", { role: "group", "aria-label": "State" }),
    h("div"),
  ];
  const search = h("input", {
    type: "search",
    placeholder: "Search jobs",
    "aria-label": "Search jobs",
    value: query.q,
    maxlength: 200,
    oninput: debounced(() => search.isConnected && go({ q: search.value.trim(), page: 1 }), 150),
  });
  const head = h("header.card-head", {}, h("h2", {}, "Jobs"), filter, search);
  const jobs = h("section.card.flush", { "aria-label": "Jobs" }, head, list);

  function go(change) {
    Object.assign(query, change);
    const given = Object.entries(query).filter(([, value]) => value && value !== 1);
    history.replaceState(null, "", given.length ? `#/?${new URLSearchParams(given)}` : "#/");
    return load().catch((error) => toast(error.message, "bad"));
  }

  async function load() {
    const data = await fetchPage();
    if (!jobs.isConnected) return;
    const lastPage = Math.max(Math.ceil(data.total / data.per_page), 1);
    if (query.page > lastPage) return go({ page: lastPage });
    setClock(data.now);
    draw(data);
  }

  function draw(data) {
    const { scheduled, paused, completed, troubled } = data.status.jobs;
    document.title = troubled ? `(${number(troubled)}) wakegate` : "wakegate";
    jobs.hidden = scheduled + paused + completed === 0;
    patch(
      top,
      attention(data, load, { withNames: true, footer: moreProblems(data) }),
      jobs.hidden ? welcome() : monthCard(data.month, data.status),
    );
    patch(filter, stateFilter(data.status.jobs, query.state, go));
    patch(list, jobList(data.jobs), pager(data, query.page, go));
  }

  function moreProblems({ status, incidents, outbox }) {
    const all = status.open_incidents + status.outbox.pending + status.outbox.failed;
    const toggle = () => {
      problems = problems === FEW_PROBLEMS ? MANY_PROBLEMS : FEW_PROBLEMS;
      return load();
    };
    if (problems === MANY_PROBLEMS) return action("Show fewer", toggle, "plain");
    return (
      all > incidents.length + outbox.length &&
      action(`Show more of ${number(all)}`, toggle, "plain")
    );
  }

  const element = h("div.stack", {}, h("h1.unseen", {}, "Overview"), top, jobs);
  return { element, load, concerns: () => true };
}
