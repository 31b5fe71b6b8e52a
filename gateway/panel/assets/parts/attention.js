// Open incidents and unsent mail, each with what can be done about it.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, relative } from "../lib/time.js";
import { counted, number } from "../lib/words.js";
import { card, facts, jobLink, note, sentence, unfolding } from "./basics.js";
import { ask } from "./dialogs.js";
import { action, toast, toastWarnings } from "./feedback.js";
import { unmarked } from "./texts.js";

export function attention({ incidents, outbox }, refresh, { withNames = false, aside } = {}) {
  const name = (item) => withNames && jobLink(item);
  const rows = [
    ...incidents.map((incident) => incidentRow(incident, name(incident), refresh)),
    ...outbox.map((entry) => mailRow(entry, name(entry), refresh)),
  ];
  return rows.length > 0 && card("Needs attention", aside, h("ul.problems", {}, rows));
}

export function problemRow(key, tone, lines, ...buttons) {
  const body = h("div.what", {}, lines);
  return h(`li.problem.${tone}`, { "data-key": key }, body, h("div.buttons", {}, buttons));
}

function incidentRow(incident, name, refresh) {
  const isOpen = incident.state === "open";
  const acknowledge = () => post("crons/incidents/ack", { id: incident.id }).then(refresh);
  const meta = [
    `${counted(incident.count, "time")} · began `,
    relative(incident.opened_at),
    isOpen && " · reminds you until it is acknowledged",
  ];
  return problemRow(
    `incident ${incident.id}`,
    isOpen ? "failed" : "silent",
    [h("p", {}, name), unfolding(incident.summary, 200, sentence), h("p.small.muted", {}, meta)],
    isOpen ? action("Acknowledge", acknowledge) : h("span.small.muted", {}, "Acknowledged"),
  );
}

function mailRow(entry, name, refresh) {
  const lines = [
    h("p", {}, name, name && " ", moment(entry.queued_at, entry.timezone), " ", excerpt(entry)),
    unfolding(standingOf(entry), 200, sentence),
    h("p.small.muted", {}, progressOf(entry)),
  ];
  return problemRow(
    `mail ${entry.id}`,
    entry.state === "failed" ? "failed" : "held",
    lines,
    entry.error && action("Retry", () => retry(entry).finally(refresh)),
    action("Drop", () => drop(entry, refresh), "plain"),
  );
}

const excerpt = (entry) => h("q", {}, unmarked(entry.preview));

function standingOf({ channel, error, is_trying: isTrying }) {
  if (isTrying) return `Trying ${channel}…`;
  if (error) return `Not delivered to ${channel}. ${error}`;
  return `Not delivered yet: it waits behind a message that ${channel} has not taken.`;
}

function progressOf({ attempts, state, behind, next_attempt_at: next, is_trying: isTrying }) {
  return [
    counted(attempts, "attempt"),
    state === "failed" && " · given up",
    next && !isTrying && [" · next try ", relative(next)],
    behind > 0 && ` · ${number(behind)} more ${behind === 1 ? "is" : "are"} waiting behind it`,
  ];
}

async function retry({ id, channel }) {
  const { tried, state, error } = await post("panel/retry", { id });
  if (state === "sent") toast(`Sent to ${channel}.`);
  else if (tried) toast(`Still not delivered to ${channel}. ${error}`, "bad");
  else if (state === "pending")
    toast(`It waits behind an older message, which ${channel} has still not taken.`, "warn");
}

function drop(entry, refresh) {
  const which = facts([
    ["Job", entry.job_name],
    ["Written", moment(entry.queued_at, entry.timezone, { seconds: true })],
    ["Begins", excerpt(entry)],
  ]);
  ask({
    title: "Drop this message?",
    content: [
      which,
      entry.is_trying && note("warn", "A send is under way, so it may still arrive."),
      h("p", {}, `No further try is made to send it to ${entry.channel}. It stays in News.`),
    ],
    verb: "Drop",
    style: "danger",
    work: () =>
      post("crons/outbox/drop", { ids: [entry.id] })
        .then(toastWarnings)
        .then(refresh),
  });
}
