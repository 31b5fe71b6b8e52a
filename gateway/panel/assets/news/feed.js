// The address of the Atom feed. The gateway keeps only its digest, so it is shown once.

import { post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { gatewayUrl } from "../lib/urls.js";
import { labelled } from "../parts/basics.js";
import { showDialog } from "../parts/dialogs.js";
import { toastError } from "../parts/feedback.js";
import { attempt } from "../parts/refusal.js";

const ABOUT =
  "A feed reader can follow this page. The address lets whoever has it read every report and " +
  "alert, and do nothing else.";
const ONCE = "Copy it now: it is not shown again.";

export function feedDialog(isOn, refresh) {
  const [body, problem] = [h("div.stack"), h("div")];

  function button(label, on, style) {
    async function work() {
      const { path } = await post("panel/feed", { on });
      // The page learns of it first, so that this dialog is right if it is opened again.
      await refresh().catch(toastError);
      draw(on, path);
      (body.querySelector("input") ?? body.querySelector("button")).focus();
    }
    const onclick = (event) => attempt(event.currentTarget, work, problem);
    return h(`button.${style}`, { type: "button", onclick }, label);
  }

  function draw(on, path) {
    const address = { name: "address", readonly: true, onfocus: (event) => event.target.select() };
    const buttons = on
      ? [button("Replace the address", true, ""), button("Turn the feed off", false, "")]
      : button("Make an address", true, "primary");
    patch(
      body,
      path
        ? labelled("Feed address", h("input", { ...address, value: gatewayUrl(path) }), ONCE)
        : h("p", {}, on ? "The feed is on. A new address ends the old one." : "The feed is off."),
      h("div.buttons", {}, buttons),
    );
  }

  draw(isOn);
  const onsubmit = (event) => event.preventDefault();
  showDialog("Atom feed", h("form.stack", { onsubmit }, h("p", {}, ABOUT), body, problem));
}
