// Step one: the lists that the source has, each as a small table, of which the user picks one.

import { columnsOf, cut, titleOf } from "../items/values.js";
import { h, patch } from "../lib/dom.js";
import { counted } from "../lib/words.js";
import { card, table } from "../parts/basics.js";
import { action } from "../parts/feedback.js";
import { folded } from "../parts/texts.js";
import { pointer } from "./pointer.js";

const FEW_LISTS = 3;
const COLUMNS = 3;

// `lookAt` starts again from another address.
export function listsCard(draft, onChange, lookAt) {
  const { source } = draft;
  const choices = h("div.stack.tight", { role: "radiogroup", "aria-label": "Lists" });
  const page = source.format === "html" && pointer(draft, add);

  function choose(index) {
    draft.keep({
      source: { ...draft.source, chosen: index },
      options: draft.source.lists[index].options,
      tests: [],
    });
    onChange();
  }

  function add(pointed) {
    const others = draft.source.lists.filter((each) => !each.is_pointed);
    const lists = [...pointed.map((list) => ({ ...list, is_pointed: true })), ...others];
    draft.keep({ source: { ...draft.source, lists } });
    choose(0);
    draw();
  }

  function draw() {
    const { lists, chosen } = draft.source;
    const rows = lists.map((list, index) => choice(list, index === chosen, () => choose(index)));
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

function choice({ name, count, items, options }, isChosen, onchange) {
  const { columns, cells } = columnsOf(items, [], COLUMNS);
  const rows = items.map((item, i) => ({ cells: [cut(titleOf(item), 80), ...cells[i]] }));
  const radio = h("input", { type: "radio", name: "list", checked: isChosen, onchange });
  return h(
    "div.choice",
    {},
    h("label", {}, radio, h("strong", {}, name), h("span.muted", {}, counted(count, "item"))),
    options.monitor_css && h("code.muted", {}, options.monitor_css),
    rows.length > 0 &&
      table(`First items of ${options.monitor_css ?? name}`, ["Item", ...columns], rows),
  );
}
