// What is kept when another list is picked, or the source is looked at again.
//
// A list has `reading` (the options that select it), `rules` (those that fit it to the wish) and
// `fields`.

import { isAmong } from "../items/values.js";

const OF_ITEMS = ["monitor_on", "monitor_watch", "monitor_id", "mute"];
const OF_A_CONDITION = ["clear_when", "when_for", "first_run"];
const NAMING_FIELDS = ["when", "clear_when", "monitor_watch", "monitor_id", "mute"];

const words = (text) => ` ${text.toLowerCase().split(/[^\p{L}\p{N}]+/u).join(" ").trim()} `;

export const isSameList = (one, other) =>
  JSON.stringify(one.reading) === JSON.stringify(other.reading);

// The draft's changes for the list `to`. `lost` are the fields that something was dropped for.
export function movedTo(draft, to, { isNewWish = false } = {}) {
  const from = draft.list ?? to;
  const lost = new Set();

  // One amount stands for whichever amount was meant. An empty list may turn out to have any field.
  function renamed(name) {
    const [only, ...others] = to.fields;
    const names = to.fields.map((each) => each.name);
    const own = from.fields.find((each) => each.name === name);
    if (isAmong(name, names) || isSameList(from, to)) return name;
    if (only?.kind === "number" && !others.length && own?.kind === "number") return only.name;
    lost.add(name);
  }

  function carried([name, value]) {
    const isOwn = draft.touched.includes(name);
    const isOfItems = OF_ITEMS.includes(name);
    if (isOwn && isSameList(from, to)) return [[name, value]];
    if (name in from.reading || (isOfItems && !(to.has_items && to.count !== 1))) return [];
    if (!isOwn && (isNewWish || isOfItems || name in to.rules)) return [];
    const text = NAMING_FIELDS.includes(name) ? words(String(value)) : "";
    const named = from.fields.map((each) => each.name).filter((each) => text.includes(words(each)));
    const names = named.map(renamed);
    if (names.every((each, i) => each === named[i])) return [[name, value]];
    const isOneAmount = names.length === 1 && names[0];
    return isOneAmount ? [[name, value.replaceAll(named[0], names[0])]] : [];
  }

  const kept = Object.fromEntries(Object.entries(draft.options).flatMap(carried));
  const tests = draft.tests
    .map((test) => ({ ...test, field: renamed(test.field) }))
    .filter((test) => test.field);
  const options = { ...to.reading, ...to.rules, ...kept };
  if (!options.when && !tests.length)
    for (const name of to.has_items ? OF_A_CONDITION : [...OF_A_CONDITION, "once"])
      delete options[name];
  const touched = draft.touched.filter((name) => name in kept);
  return { list: to, options, touched, tests, lost: [...lost] };
}
