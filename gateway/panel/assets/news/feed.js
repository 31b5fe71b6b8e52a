// The address of the Atom feed. The gateway keeps only its digest, so it is shown once.

import { post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { gatewayUrl } from "../lib/urls.js";
import { labelled } from "../parts/basics.js";
import { ask, showDialog } from "../parts/dialogs.js";
import { action } from "../parts/feedback.js";

const ABOUT =
  "A feed reader can follow this page. The address lets whoever has it read every report and " +
  "alert, and do nothing else.";
const ONCE = "Copy it now: it is not shown again.";
const ENDS = "Every feed reader that has the present address stops getting the news.";

// `show` takes the id of the feed's address, which another panel may change.
export function feedDialog(refresh) {
  const body = h("div.stack");
  let current, made;

  async function change(fields) {
    made = await post("panel/feed", fields).finally(refresh);
    show(made.id);
    body.querySelector("input")?.focus();
  }

  function ending(verb, on, ends = current) {
    const work = () => change({ on, ends });
    const content = h("p", {}, ENDS);
    return action(verb, () => ask({ title: `${verb}?`, content, verb, style: "danger", work }));
  }

  function show(id) {
    current = id;
    const address = { name: "address", readonly: true, onfocus: (event) => event.target.select() };
    const buttons = id
      ? [ending("Replace the address", true), ending("Turn the feed off", false)]
      : action("Make an address", () => change({ on: true }), "primary");
    patch(
      body,
      id && id === made?.id
        ? labelled("Feed address", h("input", { ...address, value: gatewayUrl(made.path) }), ONCE)
        : h("p", {}, id ? "The feed is on." : "The feed is off."),
      h("div.buttons", {}, buttons),
    );
  }

  function open() {
    made = null;
    show(current);
    showDialog("Atom feed", [h("p", {}, ABOUT), body]);
  }

  return { open, show };
}
