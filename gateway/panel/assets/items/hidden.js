// What came lately by kind, what hid it, and one click to change that.

import { isSet, valueOf } from "../form/fields.js";
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { capital, counted, plural } from "../lib/words.js";
import { card, facts, note, unfolding } from "../parts/basics.js";
import { ask } from "../parts/dialogs.js";
import { action, toastWarnings } from "../parts/feedback.js";
import { fewFirst, message, titled } from "../parts/texts.js";
import { HIDERS } from "./change.js";
import { isAmong } from "./values.js";

const NOUNS = { added: "new item", removed: "removed item" };
const CONDITION_NOUNS = { added: "new match", removed: "all-clear" };

export function muteButton(job, mute, isMuted, what, refresh) {
  const verb = isMuted ? "Unmute" : "Mute";
  const fields = { job_id: job.id, mute: [mute], by: "the panel" };
  const work = () => post(`crons/${verb.toLowerCase()}`, fields).then(refresh);
  const loss = !isMuted && lossBy(job, mute);
  const confirm = () =>
    ask({ title: `Mute ${what}?`, content: note("warn", loss), verb, style: "danger", work });
  return action(verb, loss ? confirm : work, "", { "aria-label": `${verb} ${what}` });
}

// A warning, if the mute hides the very thing that the job watches for.
export function lossBy(job, mute) {
  const name = mute.slice(mute.indexOf(":") + 1);
  const isLastOf = (names, what) =>
    isAmong(name, names) &&
    names.every((each) => isAmong(each, [name]) || job.mute.includes(`${what}:${each}`));
  const watched = job.monitor_watch.filter((each) => each[0] !== "!");
  const isWish = mute.startsWith("kind:")
    ? isLastOf(job.wakes_on, "kind") || (job.when && name === job.wakes_on[0])
    : mute.startsWith("field:")
      ? isLastOf(watched, "field")
      : job.item_status?.count === 1 || !job.has_list;
  const wish = job.when ? `: \`${job.when}\`` : "";
  return isWish && `This is what the job watches for${wish}. Muted, it may never tell you.`;
}

export async function hiddenCard(job, options, refresh) {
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
  const muteRow = (mute) => {
    const label = job.mute_labels[mute] ?? mute;
    return row(mute, capital(label), muteButton(job, mute, true, label, refresh));
  };
  const sections = [
    // A hold or the judge comes later, so not all of these were reported.
    section(`Let through in ${lately.days} days`, countRows(false)),
    section(`Hidden in ${lately.days} days`, countRows(true)),
    section("Muted", job.mute.map(muteRow)),
    job.source && !job.has_items && textFilters(job, options),
    section(
      "Hidden by the judge",
      judged?.judgements.map((each) => judgementRow(job, each)),
    ),
  ];
  return sections.some(Boolean) && card("What it hides", null, h("div.stack", {}, sections));
}

function textFilters(job, options) {
  const set = options.filter((option) => option.group === "filter" && isSet(job, option));
  const shown = (value) => (value === true ? "on" : h("code", {}, value));
  const rows = set.map((option) => [option.label, shown(valueOf(job, option))]);
  return set.length
    ? titled("Changes that these filters leave out", facts(rows))
    : h("p.small.muted", {}, "No filter is set, so every change of the source counts.");
}

const row = (key, text, button) =>
  h("li.spread.small", { "data-key": key }, h("div", {}, text), button);

// What hid it then is a matter of record. Its button goes by the job's settings now.
function countRow(job, { kind, field, hidden, count, mute }, refresh) {
  const noun = (job.when && hidden !== "condition" ? CONDITION_NOUNS : NOUNS)[kind];
  const text = field
    ? [counted(count, "change"), " of ", h("code", {}, field)]
    : counted(count, noun);
  const what = field ? `changes of ${field}` : plural(noun);
  const isMuted = job.mute.includes(mute);
  const isSetting = ["monitor_on", "unwatched"].includes(hidden);
  const fields = isSetting && unhiding(job, kind, field);
  const report = () =>
    post("crons/update", { job_id: job.id, ...fields })
      .then(toastWarnings)
      .then(refresh);
  const button =
    isMuted || !hidden
      ? muteButton(job, mute, isMuted, what, refresh)
      : fields && action("Report", report, "", { "aria-label": `Report ${what}` });
  const mayBeMuted = isMuted || job.mute.some((each) => !each.startsWith("field:"));
  const isOver = isSetting ? !fields : hidden === "mute" && !mayBeMuted;
  const why = hidden && h("p.muted", {}, isOver ? "no longer hidden" : HIDERS[hidden]);
  return row(`${mute} ${hidden}`, [text, why], button);
}

// The edit after which such a change would be news, if one is still needed.
function unhiding(job, kind, field) {
  const kinds = job.wakes_on;
  if (!kinds.includes(kind))
    return {
      monitor_on: [...kinds, kind],
      monitor_only: "",
      // That field's changes, and not those of every other.
      monitor_watch: field ? [field] : null,
    };
  if (!field) return null;
  const watched = job.monitor_watch.filter((name) => name !== `!${field}`);
  if (watched.some((name) => name[0] !== "!") && !isAmong(field, watched)) watched.push(field);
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
