// What came lately by kind, what hid it, and one click to change that.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { counted } from "../lib/words.js";
import { card, unfolding } from "../parts/basics.js";
import { action, toastWarnings } from "../parts/feedback.js";
import { fewFirst, message, titled } from "../parts/texts.js";
import { HIDERS } from "./change.js";

const NOUNS = { added: "new item", removed: "removed item" };

export function muteButton(job, mute, isMuted, what, refresh) {
  const verb = isMuted ? "Unmute" : "Mute";
  const fields = { job_id: job.id, mute: [mute], by: "the panel" };
  const work = () => post(`crons/${verb.toLowerCase()}`, fields).then(refresh);
  return action(verb, work, "", { "aria-label": `${verb} ${what}` });
}

export async function hiddenCard(job, refresh) {
  const [lately, judged] = await Promise.all([
    job.has_items && get("crons/items/counts", { job_id: job.id }),
    job.screen_if && get("crons/screened", { job_id: job.id, limit: 20 }),
  ]);
  const counts = lately.counts ?? [];
  const section = (title, rows) => rows?.length > 0 && titled(title, fewFirst(rows));
  const countRows = (isHidden) =>
    counts
      .filter((each) => Boolean(each.hidden) === isHidden)
      .map((each) => countRow(job, each, refresh));
  const sections = [
    section(`Reported in ${lately.days} days`, countRows(false)),
    section(`Hidden in ${lately.days} days`, countRows(true)),
    section(
      "Muted",
      job.mute.map((mute) =>
        row(mute, h("code", {}, mute), muteButton(job, mute, true, mute, refresh)),
      ),
    ),
    section(
      "Hidden by the judge",
      judged?.judgements.map((each) => judgementRow(job, each)),
    ),
  ];
  return sections.some(Boolean) && card("What it hides", null, h("div.stack", {}, sections));
}

const row = (key, text, button) =>
  h("li.spread.small", { "data-key": key }, h("div", {}, text), button);

function countRow(job, { kind, field, hidden, count, mute }, refresh) {
  const text = field
    ? [counted(count, "change"), " of ", h("code", {}, field)]
    : counted(count, NOUNS[kind]);
  const what = field ? `changes of ${field}` : `${NOUNS[kind]}s`;
  const isMuted = job.mute.includes(mute);
  const fields = hidden && unhiding(job, kind, field, hidden);
  const report = () =>
    post("crons/update", { job_id: job.id, ...fields })
      .then(toastWarnings)
      .then(refresh);
  const button =
    isMuted || !hidden
      ? muteButton(job, mute, isMuted, what, refresh)
      : fields && action("Report", report, "", { "aria-label": `Report ${what}` });
  return row(`${mute} ${hidden}`, [text, hidden && h("p.muted", {}, HIDERS[hidden])], button);
}

// The edit after which such a change would be news, if one is still needed.
function unhiding(job, kind, field, hidden) {
  const usual = job.monitor_feed ? ["added"] : job.when && ["added", "removed"];
  const kinds = job.monitor_on.length
    ? job.monitor_on
    : job.monitor_only
      ? [job.monitor_only]
      : usual;
  if (hidden === "monitor_on" && kinds && !kinds.includes(kind))
    return {
      monitor_on: [...kinds, kind],
      monitor_only: "",
      // That field's changes, and not those of every other.
      monitor_watch: field ? [field] : null,
    };
  if (hidden !== "unwatched") return null;
  const watched = job.monitor_watch.filter((name) => name !== `!${field}`);
  if (watched.some((name) => name[0] !== "!") && !watched.includes(field)) watched.push(field);
  return watched.join() !== job.monitor_watch.join() && { monitor_watch: watched };
}

function judgementRow(job, { at, reason, text, times }) {
  const about = [moment(at, job.timezone), times > 1 && `, ${counted(times, "time")}`];
  return h(
    "li.finding.stack.tight.small",
    {},
    h("p.muted", {}, about),
    message(text),
    unfolding(reason ?? "", 100),
  );
}
