// The box that starts a watch: an address, and what to hear about.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { labelled } from "../parts/basics.js";
import { attempt } from "../parts/refusal.js";
import { draft, keep } from "./draft.js";

// `onFound` is called once the draft has the source. `look` takes another address.
export function watchBox(onFound) {
  const exact = { inputmode: "url", autocapitalize: "off", spellcheck: "false" };
  const url = h("input", { ...exact, name: "url", placeholder: "https://", value: draft.url });
  const wish = h("input", {
    name: "wish",
    placeholder: "Tell me about each new story",
    value: draft.wish,
  });
  const [button, problem] = [h("button.primary", {}, "Look at it"), h("div.whole")];
  const typed = () => ({ url: url.value.trim(), wish: wish.value.trim() });

  async function fetchSource() {
    const { options, job, ...source } = await post("panel/watch/look", typed());
    keep({ source, options, job, tests: [] });
    if (element.isConnected) await onFound();
  }

  function look(address = url.value) {
    url.value = address;
    keep(typed());
    return attempt(button, fetchSource, problem);
  }

  function onsubmit(event) {
    event.preventDefault();
    look();
  }

  const element = h(
    "form.watch-box",
    { onsubmit, oninput: () => keep(typed()) },
    labelled("Address of a page, a feed or an API", url),
    labelled("What you want to hear about", wish),
    button,
    problem,
  );
  return { element, look };
}
