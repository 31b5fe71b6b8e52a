// Where each option goes in the form. The common ones come first; the rest keep their groups.

import { h } from "../lib/dom.js";
import { card } from "../parts/basics.js";
import { moreOptions } from "./groups.js";
import { schedulePreview } from "./preview.js";

const WHEN = ["name", "schedule", "tz"];
const GATE = ["monitor_url", "monitor_script", "script"];
const WAKE = ["prompt", "deliver", "no_agent"];
const NO_MODEL =
  "No model is set up, so findings are sent as they are, and the prompt is not used.";

export function hintsFor(home) {
  return {
    name: { placeholder: "status page" },
    schedule: { placeholder: "every 30m" },
    tz: { placeholder: home.timezone, suggestions: Intl.supportedValuesOf("timeZone") },
    monitor_url: { placeholder: "https://" },
    monitor_script: { suggestions: home.scripts },
    script: { suggestions: home.scripts },
    prompt: {
      placeholder: "Say what changed, and whether I need to act.",
      note: !home.model && NO_MODEL,
    },
    deliver: { whenEmpty: home.deliver, suggestions: home.channels },
    monitor_require: { whenEmpty: "auto" },
    alert_to: { suggestions: home.channels },
  };
}

// `shown` is the job that is being edited, with its next times.
export function layoutOf(home, fields, shown) {
  const grid = (style, names, ...more) =>
    h(`div.fields.${style}`, {}, names.map(fields.element), more);
  const preview = schedulePreview(fields.control("schedule"), fields.control("tz"), shown);
  const ungated = home.model
    ? "With no gate, every tick wakes the model."
    : "With no gate, only a fixed message can be sent.";
  const rest = home.options.filter(({ name }) => ![...WHEN, ...GATE, ...WAKE].includes(name));
  return [
    card("When it looks", null, grid("thirds", WHEN, preview)),
    card("What opens the gate", h("span.small.muted", {}, ungated), grid("thirds", GATE)),
    card("What a wake does", null, grid("", WAKE)),
    moreOptions(rest, fields),
  ];
}
