// Long texts: literal output, diffs, and a model's reply.

import { h } from "../lib/dom.js";
import { sentence } from "./basics.js";
import { marked } from "./marks.js";

// A line of a diff is an element, and a page with very many of them is slow.
const MOST_COLOURED_LINES = 3000;
const LONG_LINE = 80;
const FEW_ROWS = 5;

export function literal(text, tone = "") {
  return h(`pre.literal.${tone}`, { tabindex: 0 }, text);
}

export function diff(text) {
  return coloured(linesOf(text).map((line) => [line, kindOf(line)]));
}

// A message that no model wrote stays as it is. Only a diff that it quotes is shown as one.
export function message(text) {
  if (!/^`{3,}diff$/m.test(text)) return literal(text);
  const rows = [];
  let fence;
  for (const line of linesOf(text)) {
    if (fence && line === fence) fence = null;
    else if (fence) rows.push([line, kindOf(line)]);
    else if (!(fence = line.match(/^(`{3,})diff$/)?.[1])) rows.push([line, ""]);
  }
  return coloured(rows);
}

// An alert is in the gateway's own words, unless it quotes a block.
export const notice = (text) => (text.includes("```") ? message(text) : literal(sentence(text)));

// On one line, headings and emphasis are only clutter.
export const unmarked = (text) => text.replace(/(^|\s)#+ |\*\*|`/g, "$1");

const linesOf = (text) => text.trimEnd().split("\n");

function coloured(rows) {
  if (rows.length > MOST_COLOURED_LINES) return literal(rows.map(([line]) => line).join("\n"));
  const others = counterparts(rows);
  const lines = rows.map(([line, kind], i) => {
    const tag = kind === "added" ? "ins" : "del";
    const isLong = line.length > LONG_LINE && others.has(i);
    const text = isLong ? [line[0], marked(line.slice(1), others.get(i).slice(1), tag)] : line;
    return h(`span.line.${kind}`, {}, text, "\n");
  });
  return h("pre.literal.diff", { tabindex: 0 }, lines);
}

// Where as many lines are added as were removed, each line's other version, by its place.
function counterparts(rows) {
  const signs = rows.map(([, kind]) => ({ added: "+", removed: "-" })[kind] ?? " ").join("");
  const others = new Map();
  for (const { 1: gone, 2: come, index } of signs.matchAll(/(?<!-)(-+)(\++)/g))
    for (let i = index; gone.length === come.length && i < index + gone.length; i++)
      others.set(i, rows[i + gone.length][0]).set(i + gone.length, rows[i][0]);
  return others;
}

function kindOf(line) {
  if (/^(@@|--- previous|\+\+\+ current)/.test(line)) return "mark";
  return { "+": "added", "-": "removed" }[line[0]] ?? "";
}

export function reply({ reply: text, reply_html: html }) {
  if (!html) return message(text);
  const element = h("div.markdown", { tabindex: 0 });
  // The only markup that the panel inserts. gateway/panel/reply_html.py makes it safe.
  element.innerHTML = html;
  return element;
}

export function titled(title, content) {
  return h("div.titled", { "data-key": title }, h("h3", {}, title), content);
}

export function folded(title, content, open = false) {
  return h("details.fold", { "data-key": title, open }, h("summary", {}, title), content);
}

// A list whose later rows are folded away.
export function fewFirst(rows) {
  const list = (some) => h("ul.stack.tight", {}, some);
  const rest = rows.slice(FEW_ROWS);
  return [
    list(rows.slice(0, FEW_ROWS)),
    rest.length > 0 && folded(`${rest.length} more`, list(rest)),
  ];
}
