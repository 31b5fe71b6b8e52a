// Form controls made from the gateway's table of job options.

import { h } from "../lib/dom.js";
import { capital, fieldName } from "../lib/words.js";

const LONG = ["prompt", "message"];

// An option's value as a control holds it: a boolean, or text with a list's items on lines.
export function valueOf(job, { name, shape }) {
  const value =
    name === "schedule" ? job.schedule_display : name === "repeat" ? job.repeat?.times : job[name];
  if (shape === "switch") return Boolean(value);
  if (name === "retry_source" && value?.length === 0) return "none";
  return Array.isArray(value) ? value.join("\n") : String(value ?? "");
}

export function isSet(job, option) {
  return valueOf(job, option) !== valueOf({ [option.name]: option.default }, option);
}

// `job` is null for a new one. `hints` has, by name, a `placeholder` and `suggestions`.
export function fieldSet(options, job, hints = {}) {
  const fields = new Map(
    options.map((option) => [option.name, field(option, job, hints[option.name])]),
  );
  return {
    element: (name) => fields.get(name).element,
    control: (name) => fields.get(name).control,
    // Only what the reader changed, so that masked values and others' edits are left alone.
    changes() {
      const changed = [...fields].filter(([, each]) => each.read() !== each.initial);
      return Object.fromEntries(changed.map(([name, each]) => [name, each.toSend()]));
    },
    restore(changes) {
      for (const [name, value] of Object.entries(changes)) {
        fields.get(name).write(Array.isArray(value) ? value.join("\n") : value);
      }
    },
  };
}

function field(option, job, hints = {}) {
  const id = `field-${option.name}`;
  const isSwitch = option.shape === "switch";
  const control = controlFor(
    option,
    { id, name: option.name, "aria-describedby": `${id}-help` },
    hints,
  );
  const property = isSwitch ? "checked" : "value";
  const read = () => control[property];
  const write = (value) => (control[property] = value);
  if (job && isSet(job, option)) write(valueOf(job, option));
  else if (isSwitch) write(option.default);

  const label = h("label", { for: id }, fieldName(option.name));
  const help = h(
    "p.help",
    { id: `${id}-help` },
    capital(option.help),
    option.shape === "list" && "; one per line",
  );
  const list =
    hints.suggestions &&
    h(
      "datalist",
      { id: `${id}-list` },
      hints.suggestions.map((value) => h("option", { value })),
    );
  const element = isSwitch
    ? h("div.field.switch", {}, control, label, help)
    : h(`div.field.${LONG.includes(option.name) ? "whole" : ""}`, {}, label, control, help, list);
  const lines = () =>
    read()
      .split("\n")
      .filter((line) => line.trim());
  const toSend = () => (option.shape === "list" && read().trim() ? lines() : read());
  return { element, control, read, write, toSend, initial: read() };
}

function controlFor({ name, shape, choices, default: preset }, attributes, hints) {
  if (shape === "switch") return h("input", { ...attributes, type: "checkbox" });
  if (shape === "choice") {
    const others = choices
      .filter((choice) => choice !== preset)
      .map((choice) => h("option", {}, choice));
    return h(
      "select",
      attributes,
      h("option", { value: "" }, preset ? `${preset} (default)` : "default"),
      others,
    );
  }
  const placeholder = hints.placeholder ?? String(preset ?? "");
  if (LONG.includes(name))
    return h("textarea", { ...attributes, placeholder, rows: name === "prompt" ? 5 : 2 });
  const exact = {
    ...attributes,
    placeholder,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  };
  if (shape === "list") return h("textarea.code", { ...exact, rows: 2 });
  return h("input", {
    ...exact,
    inputmode: shape === "number" && "decimal",
    list: hints.suggestions && `${attributes.id}-list`,
  });
}
