// Step two: what counts as news, above the items as they are now. Those that match are lit.

import { columnsOf, cut, titleOf } from "../items/values.js";
import { h, patch } from "../lib/dom.js";
import { counted, number } from "../lib/words.js";
import { card, table } from "../parts/basics.js";
import { conditionRows } from "./condition.js";

const COLUMNS = 5;
const KINDS = { added: "is added", changed: "changes", removed: "is removed" };
const CONDITION_KINDS = {
  added: "starts to match",
  changed: "changes while it matches",
  removed: "stops matching",
};

export function rulesCard(draft, onChange) {
  const [condition, kinds, watched, tables] = [h("div"), h("div"), h("div"), h("div")];
  const summary = h("p", { role: "status" });
  let list;

  function set(options) {
    draft.keep({ options: { ...draft.options, ...options } });
    onChange();
  }

  function show(answer) {
    const { preview, has_list: hasList, on } = answer;
    // The rows are being typed in, so they are made anew only for another list.
    if (list !== (list = draft.source.lists[draft.source.chosen]))
      condition.replaceChildren(conditionRows(draft, preview.columns, onChange));
    const hasKinds = (hasList || answer.job.when) && !answer.is_event;
    patch(kinds, hasKinds && kindTicks(answer, set));
    patch(watched, hasKinds && hasList && on.includes("changed") && fieldTicks(draft, answer, set));
    for (const box of element.querySelectorAll("[type=checkbox]")) box.checked = box.defaultChecked;
    patch(summary, summaryOf(answer));
    patch(tables, itemTable(answer));
  }

  const element = card(
    "2. Say what counts as news",
    null,
    h("div.stack", {}, condition, kinds, watched, summary, tables),
  );
  return { element, show };
}

function ticks(legend, name, choices, onchange, ...more) {
  const boxes = choices.map(([value, label, checked]) =>
    h(
      "label.inline",
      { "data-key": value },
      h("input", { type: "checkbox", name, value, checked }),
      label,
    ),
  );
  const ticked = (event) => onchange(new FormData(event.target.form).getAll(name));
  return h("fieldset.ticks", { onchange: ticked }, h("legend", {}, legend), boxes, more);
}

function kindTicks({ on, job }, set) {
  const choices = Object.entries(job.when ? CONDITION_KINDS : KINDS).map(([kind, label]) => [
    kind,
    label,
    on.includes(kind),
  ]);
  return ticks("Tell me when an item", "monitor_on", choices, (chosen) =>
    set({ monitor_on: chosen }),
  );
}

// Unticking leaves a field out, so one that the source gains later is still watched. After None,
// ticking names the only ones to watch.
function fieldTicks(draft, { preview, unwatched }, set) {
  const watch = draft.options.monitor_watch;
  const isOnly = () => draft.options.monitor_watch?.every((name) => name[0] !== "!");
  const all = preview.columns.map(({ name }) => name);
  // The ticks now say it all, so the mutes that the gateway suggested go.
  const watchOnly = (names) => set({ monitor_watch: names, mute: null });
  const without = (chosen) =>
    all.filter((name) => !chosen.includes(name)).map((name) => `!${name}`);
  const onchange = (chosen) =>
    watchOnly(isOnly() ? chosen : chosen.length < all.length ? without(chosen) : null);
  // The boxes follow at once, so that a tick made before the next preview counts from them.
  const setAll = (event, value) => {
    for (const box of event.target.closest("fieldset").querySelectorAll("input"))
      box.checked = value === null;
    watchOnly(value);
  };
  const preset = (label, value) =>
    h("button.chip", { type: "button", "data-key": label, onclick: (e) => setAll(e, value) }, label);
  const choices = all.map((name) => [name, name, watch?.length !== 0 && !unwatched.includes(name)]);
  return ticks(
    "Fields whose change counts",
    "monitor_watch",
    choices,
    onchange,
    preset("All", null),
    preset("None", []),
  );
}

function summaryOf({
  preview: { count, matching, key },
  job,
  is_event: isEvent,
  has_list: hasList,
}) {
  if (!hasList && !job.when) return "Any change of this text is news.";
  const what = hasList
    ? `${counted(count, "item")}, told apart by ${key.join(", ") || "their whole content"}.`
    : "";
  if (!job.when) return what;
  if (isEvent) return `${what} The condition is about a change, so nothing can meet it yet.`;
  const verdict = hasList
    ? `${number(matching)} of them ${matching === 1 ? "matches" : "match"} now.`
    : `It ${matching ? "matches" : "does not match"} now.`;
  return [what, " ", h("strong", {}, verdict)];
}

// Those that match come first.
function itemTable({ preview: { rows: items, named, count }, job }) {
  const { columns, cells } = columnsOf(items, named, COLUMNS);
  const rows = items.map((item, i) => {
    const isLit = job.when && item.matches;
    const name = [cut(titleOf(item), 120), isLit && h("span.tag.good", {}, "matches")];
    return { style: isLit ? "matching" : "", cells: [name, ...cells[i]] };
  });
  const more =
    count > items.length && h("p.small.muted", {}, `And ${number(count - items.length)} more.`);
  return (
    count > 0 &&
    h("div.stack.tight.sample", {}, table("The items now", ["Item", ...columns], rows), more)
  );
}
