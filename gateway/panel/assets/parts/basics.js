// Small pieces that every view uses.

import { h } from "../lib/dom.js";
import { jobUrl } from "../lib/urls.js";
import { outcomeName, tally } from "../lib/words.js";

const STRIP_LENGTH = 30;

let controls = 0;

// What the gateway says of itself belongs to no job.
export function jobLink({ job_id: id, job_name: name }) {
  return id ? h("a", { href: jobUrl(id) }, name) : h("strong", {}, name ?? "wakegate");
}

export function card(title, aside, ...content) {
  const head = h("header.card-head", {}, h("h2", {}, title), aside);
  return h("section.card", { "aria-label": title, "data-key": title }, head, content);
}

export function empty(title, ...advice) {
  return h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));
}

// The gateway's own sentences put commands in backticks. Indented lines at the end are a table.
export function sentence(text) {
  const [prose, ...rows] = text.split(/\n {2,}/);
  const cells = rows.map((row) => row.split(/ {2,}/));
  if (cells.length && cells.every((row) => row.length === 2))
    return [sentence(prose), h("span.two-columns", {}, cells.flat().map((c) => h("span", {}, c)))];
  return text.split(/`([^`\n]+)`/).map((piece, i) => (i % 2 ? h("code", {}, piece) : piece));
}

export function note(tone, text) {
  return h(`p.note.${tone}`, { role: tone === "bad" && "alert" }, sentence(text));
}

// A long text is cut to its first lines, and opens in place.
export function unfolding(text, longest, draw = String) {
  if (text.length <= longest) return h("p", {}, draw(text));
  return h("details.unfolding", {}, h("summary", {}, h("span", {}, draw(text))));
}

// A named control under its label.
export function labelled(label, control, help) {
  control.id = `control-${++controls}`;
  control.autocomplete ||= "off";
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  const advice = help && h("p.help", { id: `${control.id}-help` }, help);
  return h("div.field", {}, h("label", { for: control.id }, label), control, advice);
}

// `choices` are [value, label].
export function select(attributes, choices, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, choices.map(option));
}

export function facts(rows) {
  const known = rows.filter((row) => row?.[1]);
  return h(
    "dl.facts",
    {},
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

export function outcomeBadge(outcome) {
  return h(`span.badge.${outcome ?? "running"}`, {}, outcomeName(outcome));
}

export function stateBadge(job) {
  if (job.live_run_id) return outcomeBadge(null);
  if (job.state === "paused") return h("span.badge.paused", {}, "Paused");
  if (job.approval_id) return h("span.badge.held", {}, "Needs approval");
  if (job.needs_attention) return h("span.badge.failed", {}, "Needs attention");
  if (job.is_held_up) return h("span.badge.held", {}, "Not delivered");
  if (job.held) return h("span.badge.held", {}, `Holding ${job.held}`);
  if (job.state === "completed") return h("span.badge.completed", {}, "Completed");
  return h("span.badge.scheduled", {}, "Scheduled");
}

// Oldest first. Height tells quiet from eventful, for those who cannot tell the colours apart.
export function strip(recent) {
  const counts = {};
  for (const outcome of recent) counts[outcome] = (counts[outcome] ?? 0) + 1;
  const label = recent.length ? `Recent ticks: ${tally(counts)}` : "No ticks yet";
  const unused = Array(Math.max(STRIP_LENGTH - recent.length, 0)).fill("unused");
  const ticks = [...unused, ...recent].map((outcome) => h(`i.tick.${outcome}`));
  return h("span.strip", { role: "img", "aria-label": label }, ticks);
}

export function legend(pairs) {
  return h(
    "ul.legend",
    {},
    pairs.map(([kind, name]) => h("li", {}, h(`i.key.${kind}`), name)),
  );
}

// A row is {cells, key, style}. The table scrolls sideways on its own, so it takes the focus.
export function table(label, headings, rows) {
  const head = h(
    "tr",
    {},
    headings.map((each) => h("th", { scope: "col" }, each)),
  );
  const body = rows.map(({ cells, key, style = "" }) =>
    h(
      `tr.${style}`,
      { "data-key": key },
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  return h(
    "div.table",
    { role: "group", "aria-label": label, tabindex: 0 },
    h("table", {}, h("thead", {}, head), h("tbody", {}, body)),
  );
}
