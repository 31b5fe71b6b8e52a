// Open incidents and unsent mail, each with what can be done about it.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { relative } from "../lib/time.js";
import { counted } from "../lib/words.js";
import { card, jobUrl } from "./basics.js";
import { action, ask, toast } from "./feedback.js";

// Mail that is on its first try is no problem yet.
export const isStuck = (entry) => entry.state === "failed" || entry.attempts > 0;

export function attention({ incidents, outbox }, refresh, { withNames = false, footer } = {}) {
  const name = (item) =>
    withNames && h("a", { href: jobUrl(item.job_id) }, item.job_name ?? "A deleted job");
  const rows = [
    ...incidents.map((incident) => incidentRow(incident, name(incident), refresh)),
    ...outbox.filter(isStuck).map((entry) => mailRow(entry, name(entry), refresh)),
  ];
  return rows.length > 0 && card("Needs attention", footer, h("ul.problems", {}, rows));
}

function row(key, tone, name, text, meta, ...buttons) {
  const body = h(
    "div.what",
    {},
    h("p.clamp", { title: text }, name, name && " ", text),
    h("p.small.muted", {}, meta),
  );
  return h(`li.problem.${tone}`, { "data-key": key }, body, h("div.buttons", {}, buttons));
}

function incidentRow(incident, name, refresh) {
  const isOpen = incident.state === "open";
  const acknowledge = () => post("crons/incidents/ack", { id: incident.id }).then(refresh);
  const meta = [`${counted(incident.count, "time")} · began `, relative(incident.opened_at)];
  const button = isOpen
    ? action("Acknowledge", acknowledge, "", { title: "Stop its reminders" })
    : h("span.small.muted", {}, "Acknowledged");
  return row(
    `incident ${incident.id}`,
    isOpen ? "failed" : "silent",
    name,
    incident.summary,
    meta,
    button,
  );
}

function mailRow(entry, name, refresh) {
  const change = (how) => post(`crons/outbox/${how}`, { ids: [entry.id] }).then(refresh);
  const retry = () => change("retry").then(() => toast(`Sending it to ${entry.channel} again.`));
  const drop = () =>
    ask({
      title: "Drop this message?",
      content: h("p", {}, `It will never reach ${entry.channel}. The run's output stays.`),
      verb: "Drop",
      style: "danger",
      work: () => change("drop"),
    });
  const next = entry.next_attempt_at ? [" · next try ", relative(entry.next_attempt_at)] : [];
  const meta = [
    counted(entry.attempts, "attempt"),
    entry.state === "failed" ? " · given up" : next,
  ];
  const text = `Not delivered to ${entry.channel}. ${entry.error ?? ""}`;
  const tone = entry.state === "failed" ? "failed" : "held";
  return row(
    `mail ${entry.id}`,
    tone,
    name,
    text,
    meta,
    action("Retry", retry),
    action("Drop", drop, "plain"),
  );
}
