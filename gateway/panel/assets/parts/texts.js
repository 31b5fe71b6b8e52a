// Long texts: literal output, diffs, and a model's reply.

import { h } from "../lib/dom.js";

// A line of a diff is an element, and a page with very many of them is slow.
const MOST_COLOURED_LINES = 3000;

export function literal(text, tone = "") {
  return h(`pre.literal.${tone}`, { tabindex: 0 }, text);
}

export function diff(text) {
  return coloured(text, () => true);
}

// A message that no model wrote stays as it is. Only a diff that it quotes gets colours.
export function message(text) {
  if (!text.includes("```diff\n")) return literal(text);
  let isInside = false;
  return coloured(text, (line) =>
    line.startsWith("```") ? (isInside = line.endsWith("diff")) : isInside,
  );
}

function coloured(text, isDiff) {
  const lines = text.trimEnd().split("\n");
  if (lines.length > MOST_COLOURED_LINES) return literal(text);
  const rows = lines.map((line) =>
    h(`span.line.${isDiff(line) ? kindOf(line) : ""}`, {}, `${line}\n`),
  );
  return h("pre.literal.diff", { tabindex: 0 }, rows);
}

function kindOf(line) {
  if (/^(@@|```|--- previous|\+\+\+ current)/.test(line)) return "mark";
  return { "+": "added", "-": "removed" }[line[0]] ?? "";
}

export function reply({ reply: text, reply_html: html }) {
  if (!html) return message(text);
  const element = h("div.markdown");
  // The only markup that the panel inserts. gateway/service/reply_html.py makes it safe.
  element.innerHTML = html;
  return element;
}

export function titled(title, content) {
  return h("div.titled", { "data-key": title }, h("h3", {}, title), content);
}

export function folded(title, content, open = false) {
  return h("details.fold", { "data-key": title, open }, h("summary", {}, title), content);
}
