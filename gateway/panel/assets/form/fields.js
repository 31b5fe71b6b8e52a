// Form controls made from the gateway's table of job options.

import { h } from "../lib/dom.js";
import { capital } from "../lib/words.js";
import { sentence } from "../parts/basics.js";

const LONG = ["prompt", "message"];

// An option's value as a control holds it: a boolean, or text with a list's items on lines.
// `names` gives the name of each job whose id the options hold.
export function valueOf(job, { name, shape, metavar, default: preset }, names = {}) {
  const value =
    name === "schedule" ? job.schedule_display : name === "repeat" ? job.repeat?.times : job[name];
  if (shape === "switch") return Boolean(value);
  // Empty is a value of its own where an option's default is to be unset.
  if (preset === null && value?.length === 0) return shape === "list" ? "none" : "''";
  const values = [value ?? ""].flat();
  return values.map((each) => (metavar === "JOB" && names[each]) || each).join("\n");
}

export function isSet(job, option) {
  return valueOf(job, option) !== valueOf({ [option.name]: option.default }, option);
}

// `job` is null for a new one. `hints` has, by name, a `placeholder`, `suggestions`, a `note`,
// and `whenEmpty`: this home's own default.
export function fieldSet(options, job, hints = {}, names = {}) {
  const fields = new Map(
    options.map((option) => [option.name, field(option, job, hints[option.name], names)]),
  );
  const changed = () => [...fields].filter(([, each]) => each.read() !== each.initial);
  return {
    element: (name) => fields.get(name).element,
    control: (name) => fields.get(name).control,
    isUsed: (name) => fields.get(name).isUsed(),
    // Only what the reader changed, so that masked values and others' edits are left alone.
    changes: () => Object.fromEntries(changed().map(([name, each]) => [name, each.toSend()])),
    typed: () => Object.fromEntries(changed().map(([name, each]) => [name, each.read()])),
    restore(values) {
      for (const [name, value] of Object.entries(values))
        fields.get(name)?.write(Array.isArray(value) ? value.join("\n") : value);
    },
  };
}

function field(option, job, hints = {}, names) {
  const id = `field-${option.name}`;
  const isSwitch = option.shape === "switch";
  const attributes = { id, name: option.name, "aria-describedby": `${id}-help` };
  const control = controlFor(option, attributes, hints);
  const property = isSwitch ? "checked" : "value";
  const blank = isSwitch ? option.default : "";
  const read = () => control[property];
  const write = (value) => (control[property] = value);
  write(job && (isSet(job, option) || hints.whenEmpty) ? valueOf(job, option, names) : blank);

  const label = h("label", { for: id }, option.label);
  const help = h(
    "p.help",
    { id: `${id}-help` },
    sentence(capital(option.help)),
    takesSeveral(option) && "; one per line",
    option.bare != null && `; ${option.bare} is the usual value`,
    hints.note && h("span.warn-text", {}, hints.note),
  );
  const choices = hints.suggestions?.map((value) => h("option", { value }));
  const list = choices && h("datalist", { id: `${id}-list` }, choices);
  const element = isSwitch
    ? h("div.field.switch", {}, control, label, help)
    : h(`div.field.${LONG.includes(option.name) ? "whole" : ""}`, {}, label, control, help, list);

  function toSend() {
    const value = read();
    if (isSwitch) return value;
    if (!value.trim()) return hints.whenEmpty ?? "";
    return takesSeveral(option) ? value.split("\n").filter((line) => line.trim()) : value;
  }

  return { element, control, read, write, toSend, initial: read(), isUsed: () => read() !== blank };
}

function takesSeveral({ shape, repeats }) {
  return shape === "list" || repeats;
}

function controlFor(option, attributes, hints) {
  const { name, shape, choices, metavar, default: preset } = option;
  if (shape === "switch") return h("input", { ...attributes, type: "checkbox" });
  if (shape === "choice") {
    const others = choices.filter((each) => each !== preset).map((each) => h("option", {}, each));
    const usual = h("option", { value: "" }, preset ? `${preset} (default)` : "default");
    return h("select", attributes, usual, others);
  }
  const placeholder = hints.placeholder ?? hints.whenEmpty ?? String(preset ?? "");
  if (LONG.includes(name))
    return h("textarea", { ...attributes, placeholder, rows: name === "prompt" ? 5 : 2 });
  const exact = {
    ...attributes,
    placeholder,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  };
  if (takesSeveral(option)) return h("textarea.code", { ...exact, rows: 2 });
  return h("input", {
    ...exact,
    inputmode: shape === "number" && "decimal",
    list: hints.suggestions && `${attributes.id}-list`,
    "data-duration": metavar === "TIME",
  });
}
