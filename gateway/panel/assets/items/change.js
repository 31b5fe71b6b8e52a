// One change of one item: added, removed, or each field's old → new.

import { h } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { marked } from "../parts/marks.js";
import { folded } from "../parts/texts.js";
import { asText, flattened, isId, sourceLink, titleOf } from "./values.js";

const FEW_FIELDS = 4;
const LONGEST_PAIR = 120;
const VERBS = { added: "Added", changed: "Changed", removed: "Removed" };
const CONDITION_VERBS = { added: "Now matches", changed: "Changed", removed: "All clear" };
export const HIDERS = {
  unwatched: "not a watched field",
  monitor_on: "not a kind that wakes",
  mute: "hidden by a mute",
  condition: "does not meet the condition",
  pages: "pushed past the last page read",
  returned: "seen before",
  same_page: "its page reads the same",
  story: "another URL had this story",
  series: "told with its series",
};

// `open` shows an item. The list of one item does not name it. `less` makes a change's button.
export function changeList(changes, job, { open, isNamed = Boolean(open), less } = {}) {
  return h(
    "ul.changes",
    {},
    changes.map((change) => row(change, job, { open, isNamed, less })),
  );
}

export function thinnedNote(thinned) {
  if (!thinned.length) return null;
  const names = thinned.slice(0, 5).map(({ field }) => field ?? "arrivals and departures");
  const what = new Intl.ListFormat("en").format(thinned[5] ? [...names, "more"] : names);
  const until = thinned.map((each) => each.until).sort((a, b) => Date.parse(b) - Date.parse(a))[0];
  const text = [`There were too many changes of ${what} to keep them all, up to `, moment(until)];
  return h("p.small.muted", {}, text, ".");
}

function row(change, job, { open, isNamed, less }) {
  const { kind, hidden } = change;
  const verbs = job.when && !hidden ? CONDITION_VERBS : VERBS;
  const tone = verbs === CONDITION_VERBS && kind === "removed" ? "silent" : kind;
  const head = h(
    "div.change-head",
    {},
    h(`span.badge.${tone}`, {}, verbs[kind]),
    open
      ? h("button.link", { type: "button", onclick: () => open(change) }, titleOf(change))
      : isNamed && h("span.link", {}, titleOf(change)),
    change.list && h("span.tag", {}, change.list),
    hidden && h("span.tag", {}, HIDERS[hidden] ?? hidden),
    !hidden && less?.(change),
    h("span.small.muted", {}, moment(change.at)),
  );
  const key = `${change.run_id} ${change.item} ${kind}`;
  return h(
    "li.change",
    { "data-key": key },
    head,
    open && sourceLink(change.link),
    fieldLines(change),
  );
}

// Of a list, the entries that changed. Of a long text, the words.
function moved(field) {
  let sides = [field.old, field.new];
  if (sides.every(Array.isArray) && !sides.flat(2).every((each) => typeof each === "number")) {
    const [old, later] = sides.map((side) => new Set(side.map(entryText)));
    const less = (own, other) => [...own].filter((entry) => !other.has(entry)).join("; ");
    const [gone, come] = [less(old, later), less(later, old)];
    if (!gone !== !come)
      return gone ? ["removed ", h("del", {}, gone)] : ["added ", h("ins", {}, come)];
    if (gone) sides = [gone, come];
  }
  const [old, later] = sides.map(asText);
  if (old.length + later.length <= LONGEST_PAIR || !(old.includes(" ") && later.includes(" ")))
    return [h("del", {}, old), " → ", h("ins", {}, later)];
  return [marked(old, later, "del", true), " → ", marked(later, old, "ins", true)];
}

const entryText = (entry) =>
  entry?.constructor === Object
    ? flattened(entry)
        .map(([name, value]) => `${name}: ${asText(value)}`)
        .join(", ")
    : asText(entry);

function fieldLines(change) {
  const hasMoved = ({ old }) => !change.gone && (change.kind !== "added" || old != null);
  const told = change.fields.filter((field) => {
    const value = change.gone ? field.old : field.new;
    return hasMoved(field) || (value != null && ![change.title, change.link].includes(value));
  });
  // What counted as news goes before what came with it, and ids go last.
  const rank = (field) => 4 * Boolean(field.hidden) + 2 * !hasMoved(field) + isId(field.name);
  told.sort((a, b) => rank(a) - rank(b));
  const lines = told.map((field) => [
    h("dt", {}, field.name),
    h("dd", {}, hasMoved(field) ? moved(field) : asText(change.gone ? field.old : field.new)),
  ]);
  const list = (some) => some.length > 0 && h("dl.facts", {}, some);
  const rest = lines.slice(FEW_FIELDS + (lines.length === FEW_FIELDS + 1));
  return [
    list(lines.slice(0, lines.length - rest.length)),
    rest.length > 0 && folded(`${rest.length} more fields`, list(rest)),
  ];
}
