// Creating a job, or editing one.

import { get, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { card, jobUrl, note } from "../parts/basics.js";
import { toastWarnings, whileBusy } from "../parts/feedback.js";
import { dryRun } from "../parts/gates.js";
import { fieldSet } from "./fields.js";
import { hintsFor, layoutOf } from "./layout.js";

// Unsaved changes by job id, so that a look at another view loses nothing.
const drafts = new Map();

addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

export function formView(jobId) {
  const element = h("div.narrow");

  async function load() {
    const [home, shown] = await Promise.all([
      get("panel/form"),
      jobId && get("crons/show", { job_id: jobId }),
    ]);
    if (!element.firstChild) element.append(form(home, shown?.job));
  }

  // Once it is drawn, no event touches a form.
  return { element, load, concerns: () => !element.firstChild };
}

function form(home, job) {
  const title = job ? `Edit ${job.name}` : "New job";
  const back = job ? jobUrl(job.id) : "#/";
  const fields = fieldSet(home.options, job, hintsFor(home, job));
  fields.restore(drafts.get(job?.id) ?? {});
  document.title = `${title} · wakegate`;

  const [problem, tested] = [h("div.whole"), h("div", { "aria-live": "polite" })];
  const paused = h("input", { type: "checkbox" });
  const submit = h("button.primary", {}, job ? "Save" : "Create job");
  const request = () => ({ job_id: job?.id, ...fields.changes() });
  const forget = () => void drafts.delete(job?.id);

  function attempt(button, work) {
    patch(problem);
    whileBusy(button, work, (error) => patch(problem, refusal(error, home.options, fields)));
  }

  async function save() {
    const answer = await (job
      ? post("crons/update", request())
      : post("crons/create", { ...request(), paused: paused.checked }));
    forget();
    toastWarnings(answer);
    location.hash = jobUrl(answer.job.id);
  }

  async function test() {
    patch(tested);
    patch(tested, card("Dry run", null, dryRun(await post("crons/test", request()))));
    tested.scrollIntoView({ block: "start" });
  }

  const bar = h(
    "div.bar-of-actions",
    {},
    problem,
    submit,
    h(
      "button",
      { type: "button", onclick: (event) => attempt(event.currentTarget, test) },
      "Test gates",
    ),
    !job && h("label.check", {}, paused, "Start paused"),
    h("a.button.plain", { href: back, onclick: forget }, "Cancel"),
  );
  const handlers = {
    oninput: () =>
      Object.keys(fields.changes()).length ? drafts.set(job?.id, fields.changes()) : forget(),
    onsubmit(event) {
      event.preventDefault();
      attempt(submit, save);
    },
  };
  return h("form.stack", handlers, h("h1", {}, title), layoutOf(home.options, fields), tested, bar);
}

// The gateway names a field by its flag. The first that it names is marked and brought into view.
function refusal(error, options, fields) {
  const flag = error.message.match(/--[a-z-]+/)?.[0];
  const culprit = options.find((option) => option.flag === flag);
  const control = culprit && fields.control(culprit.name);
  if (control?.value && control.type !== "checkbox") {
    control.closest("details")?.setAttribute("open", "");
    control.setAttribute("aria-invalid", "true");
    control.form.addEventListener("input", () => control.removeAttribute("aria-invalid"), {
      once: true,
    });
    control.focus();
  }
  return note("bad", error.message);
}
