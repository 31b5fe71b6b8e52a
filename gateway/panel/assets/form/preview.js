// What the schedule means, shown as it is typed.

import { get, newestOnly } from "../lib/api.js";
import { debounced, h, patch } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { sentence } from "../parts/basics.js";

const PRESETS = ["every 5m", "every 1h", "every day 9am", "weekdays 8:30am", "in 2h", "manual"];

export function schedulePreview(schedule, zone, { job, ...own }) {
  const answer = h("div.preview", { role: "status", "aria-label": "Schedule preview" });
  const describe = newestOnly(async () => {
    if (!schedule.value.trim())
      return h("p.muted", {}, "Type a schedule, or pick one, to see its next times.");
    const asked = { schedule: schedule.value.trim(), tz: zone.value.trim() };
    // An interval counts from the job's own slots, until it is replaced.
    if (job && asked.schedule === job.schedule_display && asked.tz === (job.tz ?? ""))
      return meaning({ ...own, timezone: job.timezone, warnings: [] });
    return get("crons/when", asked).then(meaning, refusal);
  });
  const update = async () => patch(answer, await describe());
  schedule.oninput = zone.oninput = debounced(update, 250);

  const pick = (text) => () => {
    schedule.value = text;
    schedule.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const presets = PRESETS.map((text) =>
    h("button.chip", { type: "button", onclick: pick(text) }, text),
  );
  update();
  return h(
    "div.whole.stack.tight",
    {},
    h("div.buttons", { role: "group", "aria-label": "Common schedules" }, presets),
    answer,
  );
}

function meaning({ meaning: text, next, timezone, warnings }) {
  const seconds = new Set(next.map((time) => time.slice(0, 16))).size < next.length;
  const times = next.map((time) => [moment(time, null, { seconds }), " · "]);
  return [
    h("p", {}, h("strong", {}, text)),
    next.length > 0 && h("p.muted", {}, "Next: ", times, timezone),
    warnings.map((warning) => h("p.warn-text", {}, sentence(warning))),
  ];
}

function refusal(error) {
  return h("p.warn-text", {}, sentence(error.message));
}
