// Buttons that do something, and the toasts that answer them.

import { noteAction } from "../lib/clicks.js";
import { h } from "../lib/dom.js";
import { sentence } from "./basics.js";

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
  return answer;
}

export const toastError = (error) => toast(error.message, "bad");

// Ignores presses until `work` is done. It does not disable the button, which would blur it.
export async function whileBusy(button, work, onError = toastError) {
  if (button.hasAttribute("aria-busy") || button.ariaDisabled === "true") return;
  noteAction();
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
