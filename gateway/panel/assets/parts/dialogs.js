// Dialogs: one that shows something, and one that asks.

import { h } from "../lib/dom.js";
import { attempt } from "./refusal.js";

function open(title, content, style) {
  const attributes = { "aria-label": title, onclose: () => dialog.remove() };
  const dialog = h(`dialog.${style}`, attributes, h("h2", {}, title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

function closer(label) {
  const onclick = (event) => event.target.closest("dialog").close();
  return h("button", { type: "button", onclick }, label);
}

export function showDialog(title, content, ...buttons) {
  const foot = h("div.buttons.end", {}, buttons, closer("Close"));
  return open(title, h("div.stack", {}, content, foot), "wide");
}

// `check` and then `work` get the dialog's fields. A refusal is shown in the dialog.
//
// Cancel always means that nothing changed. So `check` must change nothing, and gets a signal that
// Cancel aborts. Once `work` has been sent it cannot be called back, and Cancel is off.
export function ask({ title, content, verb, style = "primary", size = "", check, work }) {
  const [problem, closed] = [h("div"), new AbortController()];
  const [cancel, confirm] = [closer("Cancel"), h(`button.${style}`, {}, verb)];

  async function submit(fields) {
    await check?.(fields, closed.signal).catch((error) => dialog.open && Promise.reject(error));
    if (!dialog.open) return;
    cancel.disabled = true;
    await work(fields).finally(() => (cancel.disabled = false));
    dialog.close();
  }

  const onsubmit = (event) => {
    event.preventDefault();
    attempt(confirm, () => submit(Object.fromEntries(new FormData(event.target))), problem);
  };
  const buttons = h("div.buttons.end", {}, cancel, confirm);
  const dialog = open(title, h("form.stack", { onsubmit }, content, problem, buttons), size);
  dialog.oncancel = (event) => void (cancel.disabled && event.preventDefault());
  // A browser lets a second Escape through, unless the key itself is stopped.
  dialog.onkeydown = (event) => void (event.key === "Escape" && dialog.oncancel(event));
  dialog.addEventListener("close", () => closed.abort());
}
