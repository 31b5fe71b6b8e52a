// Sending a form, and showing a refusal at the field that it is about.

import { ApiError } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { capital, withLabels } from "../lib/words.js";
import { note, sentence } from "./basics.js";
import { whileBusy } from "./feedback.js";

// `elsewhere` gets a refusal that is about none of the form's fields.
export function attempt(button, work, elsewhere) {
  const { form } = button;
  const checked = () => {
    requireUnits(form);
    return work();
  };
  for (const control of form.querySelectorAll("[aria-invalid]")) unmark(control);
  patch(elsewhere);
  return whileBusy(button, checked, (error) => {
    const control = error.field && form.elements.namedItem(error.field);
    if (control?.closest?.(".field")) mark(control, error.message);
    else patch(elsewhere, note("bad", error.message));
  });
}

// The gateway takes a bare number for seconds, which nobody means in a form.
function requireUnits(form) {
  for (const { name, value } of form.querySelectorAll("[data-duration]")) {
    if (/^\s*\d+(\.\d+)?\s*$/.test(value))
      throw new ApiError(`Give a unit, such as ${value.trim()}h.`, 400, name);
  }
}

function mark(control, message) {
  const id = `${control.id}-refusal`;
  // Beside its field, a message need not begin with the field's name.
  const text = capital(
    withLabels(
      message.replace(/^(--[\w-]+|\w+): /, (lead, name) =>
        name.startsWith("--") || name === control.name ? "" : lead,
      ),
    ),
  );
  const field = control.closest(".field");
  field.append(h("p.refusal", { id, role: "alert" }, sentence(text)));
  for (let outer = field; outer; outer = outer.parentElement) {
    if (outer.matches("details")) outer.open = true;
    outer.hidden = false;
  }
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-errormessage", id);
  control.addEventListener("input", () => unmark(control), { once: true });
  control.focus({ preventScroll: true });
  field.scrollIntoView({ block: "center" });
}

function unmark(control) {
  control.closest(".field").querySelector(".refusal")?.remove();
  control.removeAttribute("aria-invalid");
  control.removeAttribute("aria-errormessage");
}
