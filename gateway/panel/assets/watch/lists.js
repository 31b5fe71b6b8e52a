// Step one: the lists that the source has, each as a small table, of which the user picks one.

import { columnsOf, cut, titleOf } from "../items/values.js";
import { h, patch } from "../lib/dom.js";
import { counted } from "../lib/words.js";
import { card, table } from "../parts/basics.js";
import { action } from "../parts/feedback.js";
import { folded } from "../parts/texts.js";
import { isSameList, movedTo } from "./carry.js";
import { pointer } from "./pointer.js";

const FEW_LISTS = 3;
const COLUMNS = 3;

// `lookAt` starts again from another address.
export function listsCard(draft, onChange, lookAt) {
  const { source } = draft;
  const choices = h("div.stack.tight", { role: "radiogroup", "aria-label": "Lists" });
  const page = source.format === "html" && pointer(draft, add);

  function choose(list) {
    draft.keep({ isPicked: true, ...movedTo(draft, list) });
    onChange();
  }

  function add(pointed) {
    const isOther = (list) => !list.is_pointed && !pointed.some((each) => isSameList(each, list));
    const marked = pointed.map((list) => ({ ...list, is_pointed: true }));
    const lists = [...marked, ...draft.source.lists.filter(isOther)];
    draft.keep({ source: { ...draft.source, lists } });
    choose(lists[0]);
    draw();
  }

  function draw() {
    const { lists } = draft.source;
    const chosen = lists.findIndex((list) => isSameList(list, draft.list));
    const rows = lists.map((list, index) => choice(list, index === chosen, () => choose(list)));
    const rest = rows.slice(FEW_LISTS);
    patch(choices);
    patch(
      choices,
      rows.slice(0, FEW_LISTS),
      rest.length > 0 &&
        folded(`${rest.length} more`, h("div.stack.tight", {}, rest), chosen >= FEW_LISTS),
    );
  }

  const feeds = source.feeds.map(({ url, title }) =>
    h(
      "div.note.spread",
      {},
      h("p", {}, "This page has a feed: ", title || url),
      action("Watch the feed", () => lookAt(url)),
    ),
  );
  draw();
  const element = card("1. Pick a list", null, h("div.stack", {}, feeds, page.element, choices));
  return { element, show: () => page && page.mark() };
}

function choice({ name, count, items, reading }, isChosen, onchange) {
  const { columns, cells } = columnsOf(items, [], COLUMNS);
  const rows = items.map((item, i) => ({ cells: [cut(titleOf(item), 80), ...cells[i]] }));
  const radio = h("input", { type: "radio", name: "list", checked: isChosen, onchange });
  return h(
    "div.choice",
    {},
    h("label", {}, radio, h("strong", {}, name), h("span.muted", {}, counted(count, "item"))),
    reading.monitor_css && h("code.muted", {}, reading.monitor_css),
    rows.length > 0 &&
      table(`First items of ${reading.monitor_css ?? name}`, ["Item", ...columns], rows),
  );
}
