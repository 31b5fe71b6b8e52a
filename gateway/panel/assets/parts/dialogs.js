// Dialogs: one that shows something, and one that asks.

import { h } from "../lib/dom.js";
import { attempt } from "./refusal.js";

function open(title, content, style) {
  const heading = h("h2", { id: "dialog-title" }, title);
  const attributes = { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() };
  const dialog = h(`dialog.${style}`, attributes, heading, content);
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

// `work` gets the dialog's fields. A refusal is shown in the dialog, which stays open.
export function ask({ title, content, verb, style = "primary", size = "", work }) {
  const problem = h("div");
  const confirm = h(`button.${style}`, {}, verb);
  const onsubmit = (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    attempt(confirm, () => work(fields).then(() => dialog.close()), problem);
  };
  const buttons = h("div.buttons.end", {}, closer("Cancel"), confirm);
  const dialog = open(title, h("form.stack", { onsubmit }, content, problem, buttons), size);
}
