// Buttons that do something, and how the panel answers: toasts and dialogs.

import { h, patch } from "../lib/dom.js";
import { note, sentence } from "./basics.js";

const MOST_TOASTS = 3;

export function toast(content, tone = "plain") {
  const shelf = document.getElementById("toasts");
  const body = h("span", {}, typeof content === "string" ? sentence(content) : content);
  const dismiss = { type: "button", "aria-label": "Dismiss", onclick: () => element.remove() };
  const element = h(`div.toast.${tone}`, {}, body, h("button.plain", dismiss, "×"));
  shelf.append(element);
  if (shelf.children.length > MOST_TOASTS) shelf.firstChild.remove();
  setTimeout(() => element.remove(), tone === "plain" ? 5000 : 15_000);
}

export function toastWarnings(answer) {
  for (const warning of answer.warnings ?? []) toast(warning, "warn");
}

// Ignores presses until `work` is done. It does not disable the button, which would blur it.
export async function whileBusy(button, work, onError = (error) => toast(error.message, "bad")) {
  if (button.hasAttribute("aria-busy")) return;
  button.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    onError(error);
  } finally {
    button.removeAttribute("aria-busy");
  }
}

export function action(label, work, style = "", attributes = {}) {
  const onclick = (event) => whileBusy(event.currentTarget, work);
  return h(`button.${style}`, { type: "button", onclick, ...attributes }, label);
}

export function openDialog(title, content, style = "") {
  const heading = h("h2", { id: "dialog-title" }, title);
  const attributes = { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() };
  const dialog = h(`dialog.${style}`, attributes, heading, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// `work` gets the dialog's fields. A refusal is shown in the dialog, which stays open.
export function ask({ title, content, verb, style = "primary", work }) {
  const problem = h("div");
  const confirm = h(`button.${style}`, {}, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const onsubmit = (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    const finish = () => work(fields).then(() => dialog.close());
    whileBusy(confirm, finish, (error) => patch(problem, note("bad", error.message)));
  };
  const form = h(
    "form.stack",
    { onsubmit },
    content,
    problem,
    h("div.buttons.end", {}, cancel, confirm),
  );
  const dialog = openDialog(title, form);
}
