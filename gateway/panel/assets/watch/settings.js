// The full form's own fields, for each option that is set, or that the gateway advises.

import { fieldSet } from "../form/fields.js";
import { h } from "../lib/dom.js";
import { folded } from "../parts/texts.js";

const OFFERED = ["when", "when_for", "once", "clear_when", "monitor_id", "screen_if", "max_reports"];
// They have controls of their own. The fields' ticks show the mutes.
const ELSEWHERE = ["name", "schedule", "prompt", "deliver", "monitor_on", "monitor_watch", "mute"];

export function settingFields(draft, home, onChange) {
  const [shown, offered] = [h("div.fields"), h("div.fields")];
  const elements = new Map();

  function elementOf(option) {
    const fields = fieldSet([option], null);
    fields.restore(draft.options);
    const element = fields.element(option.name);
    element.oninput = () => {
      draft.set({ [option.name]: fields.changes()[option.name] ?? null });
      onChange();
    };
    return element;
  }

  // A field that is in view stays put, since it may be typed in.
  function add(names, parent) {
    for (const name of names) {
      const option = home.options.find((each) => each.name === name);
      if (!option || name in draft.source.address || ELSEWHERE.includes(name)) continue;
      if (!elements.has(name)) elements.set(name, elementOf(option));
      if (!elements.get(name).checkVisibility()) parent.append(elements.get(name));
    }
  }

  const isChosen = (name) =>
    draft.options[name] && (draft.touched.includes(name) || !(name in draft.list.reading));
  const chosen = Object.keys(draft.options).filter(isChosen);
  add(OFFERED, offered);
  add(chosen, shown);
  return {
    shown,
    more: folded("More settings", offered),
    advise: (names) => add(names, shown),
  };
}
