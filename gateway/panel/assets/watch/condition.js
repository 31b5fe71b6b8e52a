// A condition, built from rows of a field, a comparison and a value. The gateway words it.

import { isId } from "../items/values.js";
import { h, patch } from "../lib/dom.js";
import { labelled, select } from "../parts/basics.js";

const MOST_TESTS = 10;
const COMPARISONS = [
  ["is", "is"],
  ["is_not", "is not"],
  ["has", "contains"],
  ["lacks", "does not contain"],
  ["at_least", "is at least"],
  ["over", "is more than"],
  ["at_most", "is at most"],
  ["under", "is less than"],
  ["rises", "goes up"],
  ["falls", "goes down"],
];
const NEED_NO_VALUE = ["rises", "falls"];

// `fields` are the list's: {name, kind, values}.
export function conditionRows(draft, fields, onChange) {
  const element = h("div.stack.tight");

  function change(changes, focus) {
    draft.keep(changes);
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
    const test = {
      field: field.name,
      comparison: field.kind === "number" ? "at_least" : "has",
      value: "",
    };
    change({ tests: [...draft.tests, test] }, `[name=field${draft.tests.length}]`);
  }

  function draw() {
    const { tests, options } = draft;
    const remove = (changes) =>
      h("button.plain", { type: "button", onclick: () => change(changes, ".add") }, "Remove");
    const given =
      options.when &&
      h(
        "div.spread",
        {},
        h("p", {}, "Only when ", h("code", {}, options.when)),
        remove({ options: { ...options, when: "", clear_when: "" } }),
      );
    const rows = tests.map((test, i) =>
      row(test, i, fields, onEdit, remove({ tests: tests.toSpliced(i, 1) })),
    );
    const more =
      fields.length > 0 &&
      tests.length < MOST_TESTS &&
      h(
        "button.add",
        { type: "button", onclick: add },
        tests.length || given ? "And another condition" : "Add a condition",
      );
    patch(element);
    patch(element, given, rows, h("div.buttons", {}, more));
  }

  draw();
  return element;
}

function row(test, number, fields, onChange, remove) {
  const names = fields.map(({ name }) => [name, name]);
  const field = select({ name: `field${number}` }, names, test.field);
  const comparison = select({ name: `comparison${number}` }, COMPARISONS, test.comparison);
  const value = h("input", { name: `value${number}`, value: test.value, list: `values${number}` });
  const suggestions = h("datalist", { id: `values${number}` });
  const valueField = labelled("Value", value);

  function fit() {
    const values = fields.find((each) => each.name === field.value)?.values ?? [];
    suggestions.replaceChildren(...values.map((text) => h("option", { value: String(text) })));
    valueField.hidden = NEED_NO_VALUE.includes(comparison.value);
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
