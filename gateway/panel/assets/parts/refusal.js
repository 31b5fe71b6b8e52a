// Sending a form, and showing a refusal at the field that it is about.

import { ApiError } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { capital } from "../lib/words.js";
import { note, sentence } from "./basics.js";
import { toastError, whileBusy } from "./feedback.js";

// `elsewhere` gets a refusal that is about none of the form's fields.
export function attempt(button, work, elsewhere) {
  const { form } = button;
  const checked = () => {
    requireUnits(form);
    return work();
  };
  clearRefusals(form, elsewhere);
  const refused = (error) =>
    form.isConnected ? reveal(showRefusal(form, error, elsewhere)) : toastError(error);
  return whileBusy(button, checked, refused);
}

export function clearRefusals(form, elsewhere) {
  for (const control of form.querySelectorAll("[aria-invalid]")) unmark(control);
  patch(elsewhere);
}

// Gives the control that it marked, if any. The focus stays where it is.
export function showRefusal(form, error, elsewhere) {
  const control = error.field && form.elements.namedItem(error.field);
  if (!control?.closest?.(".field")) return patch(elsewhere, note("bad", error.message));
  mark(control, error.problem ?? error.message);
  return control;
}

// The gateway takes a bare number for seconds, which nobody means in a form.
function requireUnits(form) {
  for (const { name, value } of form.querySelectorAll("[data-duration]")) {
    if (/^\s*\d+(\.\d+)?\s*$/.test(value))
      throw new ApiError(`Give a unit, such as ${value.trim()}h.`, 400, name);
  }
}

function mark(control, text) {
  const id = `${control.id}-refusal`;
  const refusal = h("p.refusal", { id, role: "alert" }, sentence(capital(text)));
  control.closest(".field").append(refusal);
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-errormessage", id);
  control.addEventListener("input", () => unmark(control), { once: true });
}

function reveal(control) {
  for (let outer = control; outer; outer = outer.parentElement) {
    if (outer.matches("details")) outer.open = true;
    outer.hidden = false;
  }
  control?.focus({ preventScroll: true });
  control?.closest(".field").scrollIntoView({ block: "center" });
}

function unmark(control) {
  control.closest(".field").querySelector(".refusal")?.remove();
  control.removeAttribute("aria-invalid");
  control.removeAttribute("aria-errormessage");
}
