// Where each option goes in the form. The common ones come first; the rest keep their groups.

import { h } from "../lib/dom.js";
import { capital } from "../lib/words.js";
import { card } from "../parts/basics.js";
import { schedulePreview } from "./preview.js";

const WHEN = ["name", "schedule", "tz"];
const GATE = ["monitor_url", "monitor_script", "script"];
const WAKE = ["prompt", "deliver", "no_agent"];
const GROUPS = {
  job: "Repeats, catch-up and webhook",
  script: "Scripts",
  monitor: "Monitor",
  filter: "Noise filters",
  hold: "Holding a wake",
  model: "Model, tools and budget",
  memory: "Memory and other jobs",
  delivery: "Messages and alerts",
};

export function hintsFor(home, job) {
  return {
    name: { placeholder: "status page" },
    schedule: { placeholder: "every 30m" },
    tz: { placeholder: home.timezone, suggestions: Intl.supportedValuesOf("timeZone") },
    monitor_url: { placeholder: "https://" },
    monitor_script: { suggestions: home.scripts },
    script: { suggestions: home.scripts },
    prompt: { placeholder: "Say what changed, and whether I need to act." },
    deliver: { placeholder: job ? "local" : home.deliver, suggestions: home.channels },
    alert_to: { suggestions: home.channels },
  };
}

export function layoutOf(options, fields) {
  const grid = (style, names, ...more) =>
    h(`div.fields.${style}`, {}, names.map(fields.element), more);
  const aside = (text) => h("span.small.muted", {}, text);
  const rest = options.filter(({ name }) => ![...WHEN, ...GATE, ...WAKE].includes(name));
  const groups = [...Map.groupBy(rest, (option) => option.group)].map(([group, members]) => {
    const isUsed = ({ name, shape, default: preset }) =>
      shape === "switch" ? fields.control(name).checked !== preset : fields.control(name).value;
    const body = grid(
      "",
      members.map((option) => option.name),
    );
    return h(
      "details.fold",
      { open: members.some(isUsed) },
      h("summary", {}, GROUPS[group] ?? capital(group)),
      body,
    );
  });
  return [
    card(
      "When it looks",
      null,
      grid("thirds", WHEN, schedulePreview(fields.control("schedule"), fields.control("tz"))),
    ),
    card(
      "What opens the gate",
      aside("With no gate, every tick wakes the model."),
      grid("thirds", GATE),
    ),
    card("What a wake does", null, grid("", WAKE)),
    card("More options", null, h("div.groups", {}, groups)),
  ];
}
