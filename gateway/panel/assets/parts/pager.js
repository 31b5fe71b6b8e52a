// Searching a list, and turning its pages.

import { debounced, h } from "../lib/dom.js";
import { number } from "../lib/words.js";
import { select } from "./basics.js";
import { action } from "./feedback.js";

export function searchBox(label, value, onSearch) {
  const box = h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value,
    maxlength: 200,
    oninput: debounced(() => box.isConnected && onSearch(box.value.trim()), 150),
  });
  return box;
}

export function showTopOf(list) {
  list.tabIndex = -1;
  list.focus({ preventScroll: true });
  (list.closest(".card") ?? list).scrollIntoView({ block: "start" });
}

// `turnTo` draws another page. The reader is then taken to the top of `list`.
export function pager({ total, per_page: size }, page, list, turnTo) {
  const button = (label, to, isPossible) => {
    const turn = () => turnTo(to).then(() => showTopOf(list));
    return action(label, turn, "", { "aria-disabled": String(!isPossible) });
  };
  const [first, last] = [(page - 1) * size + 1, Math.min(page * size, total)].map(number);
  return (
    total > size &&
    h(
      "div.buttons",
      { role: "group", "aria-label": "Pages" },
      h("span.small.muted", {}, `${first}–${last} of ${number(total)}`),
      button("Previous", page - 1, page > 1),
      button("Next", page + 1, page * size < total),
    )
  );
}

// Buttons of which one is pressed. `choices` are [value, label, count].
export function segments(choices, chosen, choose) {
  return choices.map(([value, label, count]) =>
    h(
      "button",
      { type: "button", "aria-pressed": String(value === chosen), onclick: () => choose(value) },
      label,
      count != null && [" ", h("span.count", {}, number(count))],
    ),
  );
}

// `counts` has each tag's number of jobs. A tag that has lost its last job stays while chosen.
export function tagFilter(counts, chosen, choose) {
  const tags = [...new Set([...Object.keys(counts), chosen])].filter(Boolean).sort();
  const choices = [["", "All tags"], ...tags.map((tag) => [tag, tag])];
  const attributes = { "aria-label": "Tag", onchange: (event) => choose(event.target.value) };
  return tags.length > 0 && select(attributes, choices, chosen);
}
