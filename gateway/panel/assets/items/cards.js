// A job's news as items, and the items that it has now.

import { get, isReadOnly, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { currentPath, showInAddress } from "../lib/urls.js";
import { empty, table } from "../parts/basics.js";
import { toastError } from "../parts/feedback.js";
import { pager, searchBox, segments } from "../parts/pager.js";
import { changeList, thinnedNote } from "./change.js";
import { fieldChart } from "./chart.js";
import { lessButton } from "./less.js";
import { columnsOf, cut, readAs, titleOf } from "./values.js";

const CHANGES_PER_PAGE = 6;
const ITEMS_PER_PAGE = 10;
const COLUMNS = 3;

// A card with a filter and pages. `request` gets {job_id, offset, limit} and the state, and `draw`
// gives the filter's choices and the content. The state of one with a search is in the address.
function pagedCard(title, size, request, draw, searchLabel) {
  const [path, query] = [currentPath(), searchLabel && location.hash.split("?")[1]];
  const { view = "", q = "", page } = Object.fromEntries(new URLSearchParams(query));
  const state = { view, q, page: Math.max(parseInt(page) || 1, 1) };
  const [filter, list] = [
    h("div.segments", { role: "group", "aria-label": `Which ${title}` }),
    h("div"),
  ];
  const search = searchLabel && searchBox(searchLabel, q, (q) => go({ q, page: 1 }));
  const head = h("header.card-head", {}, h("h2", {}, title), filter, search);
  const element = h("section.card.paged", { "aria-label": title, hidden: true }, head, list);
  const fetchPage = newestOnly(() =>
    request({ job_id: job.id, offset: (state.page - 1) * size, limit: size }, state),
  );
  let job;

  function go(change) {
    Object.assign(state, change);
    if (search) showInAddress(path, state);
    return show(job).catch(toastError);
  }

  async function show(current) {
    job = current;
    const data = await fetchPage();
    const lastPage = Math.max(Math.ceil(data.total / size), 1);
    if (state.page > lastPage) return go({ page: lastPage });
    const { choices, content } = draw(data, job, state);
    const pages = pager({ total: data.total, per_page: size }, state.page, list, (page) =>
      go({ page }),
    );
    patch(
      filter,
      segments(choices, state.view, (view) => go({ view, page: 1 })),
    );
    patch(list, content, pages && h("footer.card-foot", {}, pages));
    element.hidden = false;
  }

  return { element, show };
}

export function changesCard(open) {
  const request = (page, { view }) =>
    get("crons/items/history", { ...page, hidden: view === "hidden" });
  const draw = ({ changes, thinned }, job, { view }) => ({
    choices: isReadOnly ? [] : Object.entries({ "": "News", hidden: "Hidden" }),
    content: changes.length
      ? [changeList(changes, job, { open, less: lessOf(job) }), thinnedNote(thinned)]
      : empty(
          view ? "Nothing was hidden" : "No news yet",
          "Added, changed and removed items will be here.",
        ),
  });
  return pagedCard("Changes", CHANGES_PER_PAGE, request, draw);
}

const lessOf = (job) => (change) =>
  !isReadOnly &&
  lessButton(
    { job_id: job.id, run_id: change.run_id, item: change.item },
    { "aria-label": `Less like this: ${cut(titleOf(change), 80)}` },
  );

export function itemsCard(open) {
  const chart = fieldChart();

  async function request(page, { view, q }) {
    const wanted = { ...page, q, gone: view === "gone", matching: view === "matching" || null };
    const [found, gone] = await Promise.all([
      get("crons/items", wanted),
      q && get("crons/items", { job_id: page.job_id, q, gone: true, limit: 1 }),
    ]);
    return { ...found, gone: gone.total };
  }

  function draw({ items, count, gone, keyed_by: keyedBy, readings = {} }, job, { q, view }) {
    // A job that watches one thing, such as a price, has its chart on its page.
    chart.element.hidden = !(count === 1 && items.length === 1 && !view);
    if (!chart.element.hidden) chart.show(job, items[0]).catch(toastError);
    const none =
      q || view || job.last_run_at
        ? empty("No item matches", gone > 0 && view !== "gone" && "There is a match under Gone.")
        : empty("Not read yet", "The first run records what is there.");
    return {
      choices: [
        ["", "Present", q ? null : count],
        job.when && ["matching", "Matching"],
        ["gone", "Gone", gone || null],
      ].filter(Boolean),
      content: items.length
        ? [
            itemTable(items, job, open),
            job.has_list && h("p.small.muted.keyed", {}, `Items are ${keyedBy}.`),
            Object.entries(readings).map(([name, how]) => readAs(name, how)),
          ]
        : none,
    };
  }

  const card = pagedCard("Items", ITEMS_PER_PAGE, request, draw, "Search items");
  card.element.firstChild.after(chart.element);
  return card;
}

function itemTable(items, job, open) {
  const { columns, cells } = columnsOf(items, job.named_fields, COLUMNS);
  const rows = items.map((item, i) => {
    const name = [
      h("button.link", { type: "button", onclick: () => open(item) }, cut(titleOf(item), 120)),
      item.list && h("span.tag", {}, item.list),
      item.matches && h("span.tag.good", {}, "matches"),
      item.muted && h("span.tag", {}, "muted"),
    ];
    return { key: item.item, style: item.matches ? "matching" : "", cells: [name, ...cells[i]] };
  });
  return table("Table of items", ["Item", ...columns], rows);
}
