// Step two: what counts as news, above the items as they are now. Those that match are lit.

import { columnsOf, cut, readAs, titleOf } from "../items/values.js";
import { h, patch } from "../lib/dom.js";
import { counted, number } from "../lib/words.js";
import { card, note, table } from "../parts/basics.js";
import { conditionRows } from "./condition.js";
import { settingFields } from "./settings.js";

const COLUMNS = 5;
const KINDS = { added: "is added", changed: "changes", removed: "is removed" };
const CONDITION_KINDS = {
  added: "starts to match",
  changed: "changes while it matches",
  removed: "stops matching",
};

export function rulesCard(draft, home, onChange) {
  const [typed, more, kinds, watched, tables] = [h("div"), h("div"), h("div"), h("div"), h("div")];
  const summary = h("div.stack.tight", { role: "status" });
  let list, settings;

  function set(options) {
    draft.set(options);
    onChange();
  }

  // These are being typed in, so they are made anew only for another list.
  function follow() {
    if (list === (list = draft.list)) return;
    settings = settingFields(draft, home, onChange);
    const lost = draft.lost.map((name) => `\`${name}\``).join(", ");
    const dropped = lost && note("warn", `This list has no ${lost}, so its rules were removed.`);
    const rows = conditionRows(draft, home.comparisons, onChange);
    typed.replaceChildren(h("div.stack", {}, dropped, settings.shown, rows));
    more.replaceChildren(settings.more);
  }

  function show(answer) {
    const { preview, on } = answer;
    const hasKinds = (preview.has_items || answer.job.when) && !answer.is_event;
    const hasFields = hasKinds && preview.has_items && on.includes("changed");
    patch(kinds, hasKinds && kindTicks(answer, set));
    patch(watched, hasFields && preview.columns.length > 0 && fieldTicks(draft, answer, set));
    patch(summary, h("p", {}, summaryOf(answer)), readings(preview));
    patch(tables, itemTable(answer));
    settings.advise(answer.advised);
  }

  const element = card(
    "2. Say what counts as news",
    null,
    h("div.stack", {}, typed, kinds, watched, more, summary, tables),
  );
  const showCure = ({ field, options = [] }) => settings.advise([field, ...options]);
  return { element, follow, show, showCure };
}

function readings({ columns, named, doubts }) {
  const read = columns.filter((each) => each.read_as && named.includes(each.name));
  return [
    read.map((each) => readAs(each.name, each.read_as)),
    doubts.map((text) => note("warn", text)),
  ];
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

function summaryOf({ preview, job, is_event: isEvent }) {
  const { count, matching, key, has_items: hasList } = preview;
  if (!hasList && !job.when) return "Any change of this text is news.";
  if (!count) return "The list is empty now. Check the spelling of any field that you name.";
  const what = hasList
    ? `${counted(count, "item")}, told apart by ${key.join(", ") || "their whole content"}.`
    : "";
  if (!job.when) return what;
  if (isEvent) return `${what} The condition needs an earlier look, so nothing can meet it yet.`;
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
