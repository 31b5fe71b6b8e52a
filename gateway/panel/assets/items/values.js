// An item's values as text, and which of its fields a table has room for.

import { h } from "../lib/dom.js";

const LONGEST_CELL = 60;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d/;
// An item with no key of its own goes by a digest, which says nothing to a reader.
const isDigest = (key) => /^#[0-9a-f]{12}$/.test(key);

// The key of a source that is watched as a whole.
const WHOLE = "source";

export const titleOf = ({ title, key }) =>
  title || (isDigest(key) ? "An item" : key === WHOLE ? "The source" : key);

// [dotted name, value] for each field.
export function flattened(fields, prefix = "") {
  return Object.entries(fields).flatMap(([name, value]) =>
    value?.constructor === Object && Object.keys(value).length
      ? flattened(value, `${prefix}${name}.`)
      : [[prefix + name, value]],
  );
}

export function asText(value) {
  if (value == null) return "(none)";
  return typeof value === "string" ? value || "(empty)" : JSON.stringify(value);
}

export const readAs = (name, how) =>
  h("p.small.muted.keyed", { "data-key": name }, `Read in ${name}: ${how}.`);

export const cut = (text, longest) => (text.length > longest ? `${text.slice(0, longest)}…` : text);

// A number, or an amount such as $1,299.00 or 12 left. Not a date, a version or a sentence.
export const isAmount = (value) =>
  typeof value === "number" ||
  (typeof value === "string" && /^[A-Z]{0,3}[^\p{L}\d]{0,3}\d[\d,.\s]*\D{0,20}$/u.test(value));

// The source chose this address, so only the web's own kinds become a link.
export function sourceLink(link) {
  const attributes = { href: link, target: "_blank", rel: "noopener noreferrer" };
  return /^https?:\/\//i.test(link ?? "") && h("a.small", attributes, cut(link, 70));
}

// As to the gateway, `Module Name`, `module_name` and `moduleName` are one name.
const folded = (name) => name.replace(/[^\p{L}\p{N}.]/gu, "").toLowerCase();
export const isAmong = (name, names) => names.map(folded).includes(folded(name));

// As in id, region_id and gisId, and not as in bid or paid.
export const isId = (name) => /(^|[^a-z])id$/i.test(name) || /[a-z](Id|ID)$/.test(name);

// Ids, addresses and times, which say little of what an item is.
const isCode = (name, values) =>
  isId(name) ||
  /url$/i.test(name) ||
  values.some((value) => (typeof value === "number" ? value > 1e9 : TIMESTAMP.test(value)));

// Those that are `named`, as by a condition, come first, and then a status. Then short ones that
// differ, and that the title leaves unsaid.
export function columnsOf(items, named, most) {
  const rows = items.map((item) => new Map(flattened(item.fields)));
  const names = [...new Set(rows.flatMap((row) => [...row.keys()]))];
  const rank = (name) => {
    const values = rows.map((row) => row.get(name));
    if (
      values.every((value, i) => value == null || [items[i].title, items[i].link].includes(value))
    )
      return Infinity;
    if (isAmong(name, named)) return 0;
    if (/^(status|state)$/i.test(name)) return 0.5;
    const isLong = values.some((value) => asText(value).length > LONGEST_CELL);
    const isDull = isCode(name, values) || (values.length > 1 && new Set(values).size === 1);
    return 1 + isLong + 2 * isDull;
  };
  const ranks = new Map(names.map((name) => [name, rank(name)]));
  const best = names
    .filter((name) => ranks.get(name) < Infinity)
    .sort((a, b) => ranks.get(a) - ranks.get(b));
  const columns = best.slice(0, most);
  const cell = (value) => (value == null ? "" : cut(asText(value), LONGEST_CELL));
  return { columns, cells: rows.map((row) => columns.map((name) => cell(row.get(name)))) };
}
