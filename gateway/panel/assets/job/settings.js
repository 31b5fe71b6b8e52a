// The facts beside the runs: next times, this month's sums, and the options that are set.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ifStillHere } from "../lib/place.js";
import { moment, relative } from "../lib/time.js";
import { jobUrl } from "../lib/urls.js";
import { counted, dollars, number } from "../lib/words.js";
import { isSet, valueOf } from "../form/fields.js";
import { card, facts, note } from "../parts/basics.js";
import { showDialog } from "../parts/dialogs.js";
import { action } from "../parts/feedback.js";
import { literal } from "../parts/texts.js";

const SHOWN_ELSEWHERE = ["name", "schedule", "prompt", "tz", "repeat", "mute"];

export function scheduleFacts({ job, meaning, next }) {
  const times =
    job.next_run_at &&
    next.map((time, i) =>
      h("p", {}, moment(time), i === 0 && h("span.muted", {}, " · ", relative(time))),
    );
  const rows = facts([
    ["Runs", meaning],
    ["Next", next.length > 0 && times],
    ["Zone", job.timezone],
    ["Done", job.repeat.times && `${number(job.repeat.completed)} of ${number(job.repeat.times)}`],
    ["Heartbeat", job.heartbeat_status && heartbeat(job)],
    ["Webhook", job.hook_secret_env && h("code", {}, `POST /hooks/${job.id}`)],
  ]);
  return card("Schedule", null, rows);
}

function heartbeat({ id, heartbeat_status: { state, expects, last_ping_at: last } }) {
  const showUrl = () =>
    ifStillHere(post("crons/heartbeat", { job_id: id }), ({ url, warnings }) =>
      showDialog("Ping URL", [literal(url), warnings.map((text) => note("warn", text))]),
    );
  return [
    h("p", {}, state, last && [", pinged ", relative(last)]),
    h("p", {}, `Expects a ping ${expects}`),
    action("Show its URL", showUrl),
  ];
}

export function monthFacts(month) {
  const rows = facts([
    ["Ticks", `${number(month.ticks)}, with ${counted(month.wakes, "wake")}`],
    ["Spent", dollars(month.cost_usd)],
    ["Saved", month.gated_ticks > 0 && `${dollars(month.saved_usd)}, estimated`],
  ]);
  return card("This month", null, rows);
}

export function settings({ job, names }, options) {
  const set = options.filter(
    (option) => !SHOWN_ELSEWHERE.includes(option.name) && isSet(job, option),
  );
  const who = job.answered_by;
  const rows = facts([
    ...set.map((option) => [option.label, shown(job, option, names)]),
    ["Answered by", who && [who.model, who.provider].filter(Boolean).join(", through ")],
    ["Id", h("code", {}, job.id)],
  ]);
  return card(
    "Settings",
    null,
    h("div.stack", {}, job.prompt && literal(job.prompt, "prose"), rows),
  );
}

function shown(job, option, names) {
  const value = valueOf(job, option);
  if (typeof value === "boolean") return value ? "on" : "off";
  const one = (text) =>
    option.metavar === "JOB"
      ? h("a", { href: jobUrl(text) }, names[text] ?? text)
      : h("code", {}, text);
  return value.split("\n").map((line) => h("p", {}, one(line)));
}
