// A condition, built from rows of a field, a comparison and a value. The gateway words it.

import { isId } from "../items/values.js";
import { h } from "../lib/dom.js";
import { labelled, select } from "../parts/basics.js";

const MOST_TESTS = 10;
const USUAL = { number: "at_least", date: "older" };

// `comparisons` are the gateway's: {name, label, group, takes}.
export function conditionRows(draft, comparisons, onChange) {
  const { fields } = draft.list;
  const element = h("div.stack.tight");

  function change(tests, focus) {
    draft.keep({ tests });
    draw();
    element.querySelector(focus)?.focus();
    onChange();
  }

  function onEdit() {
    draft.keep({});
    onChange();
  }

  function add() {
    const numeric = fields.filter(({ kind, name }) => kind === "number" && !isId(name));
    const field =
      numeric.find(({ values }) => typeof values[0] === "number") ?? numeric[0] ?? fields[0];
    const test = { field: field?.name ?? "", comparison: USUAL[field?.kind] ?? "has", value: "" };
    change([...draft.tests, test], `[name=field${draft.tests.length}]`);
  }

  function draw() {
    const { tests, options } = draft;
    const rows = tests.map((test, i) => {
      const onclick = () => change(tests.toSpliced(i, 1), ".add");
      const remove = h("button.plain", { type: "button", onclick }, "Remove");
      return row(test, i, { fields, comparisons }, onEdit, remove);
    });
    const more = h(
      "button.add",
      { type: "button", onclick: add, hidden: tests.length >= MOST_TESTS },
      tests.length || options.when ? "And another condition" : "Add a condition",
    );
    element.replaceChildren(...rows, h("div.buttons", {}, more));
  }

  draw();
  return element;
}

function row(test, number, { fields, comparisons }, onChange, remove) {
  const names = [...new Set([...fields.map(({ name }) => name), test.field])];
  const named = { name: `field${number}` };
  // An empty list shows none of its fields.
  const field = fields.length
    ? select(
        named,
        names.map((name) => [name, name]),
        test.field,
      )
    : h("input", { ...named, value: test.field, placeholder: "its name", autocapitalize: "off" });
  const option = ({ name, label }) =>
    h("option", { value: name, selected: name === test.comparison }, label);
  const groups = [...Map.groupBy(comparisons, (each) => each.group)].map(([label, members]) =>
    h("optgroup", { label }, members.map(option)),
  );
  const comparison = h("select", { name: `comparison${number}` }, groups);
  const value = h("input", { name: `value${number}`, value: test.value, list: `values${number}` });
  const suggestions = h("datalist", { id: `values${number}` });
  const valueField = labelled("Value", value);

  function fit() {
    const { takes } = comparisons.find((each) => each.name === comparison.value);
    const seen = fields.find((each) => each.name === field.value)?.values ?? [];
    const values = takes === "time" ? ["15m", "1h", "3d", "30d"] : seen;
    suggestions.replaceChildren(...values.map((text) => h("option", { value: String(text) })));
    value.placeholder = takes === "time" ? "such as 3d" : "";
    valueField.hidden = !takes;
  }

  function oninput() {
    Object.assign(test, { field: field.value, comparison: comparison.value, value: value.value });
    fit();
    onChange();
  }

  fit();
  return h(
    "div.test",
    { oninput, role: "group", "aria-label": `Condition ${number + 1}` },
    labelled("Field", field),
    labelled("Comparison", comparison),
    valueField,
    remove,
    suggestions,
  );
}
