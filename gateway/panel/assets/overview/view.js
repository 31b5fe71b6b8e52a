// The first page: problems, this month's sums, and the jobs.

import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { setClock } from "../lib/time.js";
import { showInAddress } from "../lib/urls.js";
import { number } from "../lib/words.js";
import { approvals } from "../parts/approvals.js";
import { attention } from "../parts/attention.js";
import { note } from "../parts/basics.js";
import { action, toastError } from "../parts/feedback.js";
import { pager, searchBox, tagFilter } from "../parts/pager.js";
import { jobList, listFoot, stateFilter } from "./jobs.js";
import { monthCard } from "./month.js";
import { poolsCard } from "./pools.js";
import { selection } from "./selection.js";
import { channelLine, welcome } from "./welcome.js";

const MANY_PROBLEMS = 200;

export function overview(address) {
  const query = {
    q: address.get("q") ?? "",
    tag: address.get("tag") ?? "",
    state: address.get("state") ?? "",
    page: Math.max(parseInt(address.get("page")) || 1, 1),
    problems: address.get("problems") ? MANY_PROBLEMS : "",
  };
  const fetchPage = newestOnly(() => get("panel/overview", query));
  const [top, filter, list] = [
    h("div.stack"),
    h("div.segments", { role: "group", "aria-label": "State" }),
    h("div"),
  ];
  const [first, foot, tags] = [welcome(load), h("div"), h("div.tag-filter")];
  const chosen = selection(query, load);
  const pools = poolsCard();
  const search = searchBox("Search jobs", query.q, (q) => narrow({ q }));
  const head = h("header.card-head", {}, h("h2", {}, "Jobs"), filter, tags, search);
  const jobs = h("section.card.flush", { "aria-label": "Jobs" }, head, list);

  function go(change) {
    Object.assign(query, change);
    showInAddress("#/", query);
    return load().catch(toastError);
  }

  // No job that a filter has put out of sight stays selected.
  function narrow(change) {
    chosen.clear();
    return go({ ...change, page: 1 });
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
    first.element.hidden = !jobs.hidden;
    first.show(data.channels);
    pools.show(data.status.pools ?? []);
    patch(foot, !jobs.hidden && channelLine(data.channels, load));
    patch(
      top,
      approvals(data.approvals, load),
      data.status.reload_error &&
        note("bad", `The old settings still apply. ${data.status.reload_error}`),
      attention(data, load, { withNames: true, aside: moreProblems(data) }),
      !jobs.hidden && monthCard(data.month, data.status),
    );
    patch(
      filter,
      stateFilter(data.status.jobs, query.state, (state) => narrow({ state })),
    );
    patch(
      tags,
      tagFilter(data.tags, query.tag, (tag) => narrow({ tag })),
    );
    const pages = pager(data, query.page, list, (page) => go({ page }));
    const end = data.total > 0 && listFoot(pages);
    chosen.draw(() => patch(list, chosen.bar(data), jobList(data.jobs, chosen.box), end));
  }

  function moreProblems({ has_more_problems: hasMore }) {
    if (query.problems) return action("Show fewer", () => go({ problems: "" }), "plain");
    return hasMore && action("Show more", () => go({ problems: MANY_PROBLEMS }), "plain");
  }

  const element = h(
    "div.stack",
    {},
    h("h1.unseen", {}, "Overview"),
    top,
    first.element,
    jobs,
    pools.element,
    foot,
  );
  return { element, load, concerns: () => true };
}
