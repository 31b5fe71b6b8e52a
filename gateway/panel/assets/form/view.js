// The full form: creating a job, or editing one.

import { ApiError, get, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { ifStillHere, lastList } from "../lib/place.js";
import { jobUrl } from "../lib/urls.js";
import { card } from "../parts/basics.js";
import { toastWarnings } from "../parts/feedback.js";
import { dryRun } from "../parts/gates.js";
import { attempt } from "../parts/refusal.js";
import { currentDraft } from "../watch/draft.js";
import { drafts } from "./drafts.js";
import { fieldSet } from "./fields.js";
import { hintsFor, layoutOf } from "./layout.js";

export const NEW_JOB = "new job";
const PAUSED = { name: "paused", label: "Start paused", shape: "switch", default: false, help: "" };

export function formView(jobId) {
  const element = h("div.narrow");

  async function load() {
    const [home, shown] = await Promise.all([
      get("panel/form"),
      jobId && get("panel/job", { job_id: jobId }),
    ]);
    if (element.isConnected && !element.firstChild) element.append(form(home, shown ?? {}));
  }

  // Once it is drawn, no event touches a form.
  return { element, load, concerns: () => !element.firstChild };
}

function form(home, shown) {
  const { job, names } = shown;
  const title = job ? `Edit ${job.name}` : "New job";
  const key = job?.id ?? NEW_JOB;
  const fields = fieldSet([...home.options, PAUSED], job, hintsFor(home), names);
  fields.restore(drafts.get(key) ?? {});
  document.title = `${title} · wakegate`;

  const [problem, tested] = [h("div.whole"), h("div", { "aria-live": "polite" })];
  const request = () => ({ job_id: job?.id, ...fields.changes() });
  const forget = () => void drafts.delete(key);
  const submit = h("button.primary", {}, job ? "Save" : "Create job");
  const onclick = (event) => attempt(event.currentTarget, test, problem);

  const anyway = h(
    "button",
    { type: "button", hidden: true, onclick: () => attempt(anyway, () => save(true), problem) },
    "Save it anyway",
  );

  async function store(isUnchecked) {
    const answer = await post("panel/save", { fields: request(), unchecked: isUnchecked });
    if (answer.unreadable) {
      // A source may be down only for now.
      anyway.hidden = false;
      throw new ApiError(answer.unreadable, 400, answer.field);
    }
    forget();
    if (!job && currentDraft().isInFullForm) currentDraft().forget();
    return toastWarnings(answer).job;
  }

  // It replaces the address, so that Back does not lead to a form that would save it again.
  const save = (isUnchecked = false) =>
    ifStillHere(store(isUnchecked), ({ id }) => location.replace(jobUrl(id)));

  async function test() {
    const asked = JSON.stringify(request());
    patch(tested);
    const result = await post("crons/test", request());
    if (asked !== JSON.stringify(request())) return;
    patch(tested, card("Dry run", null, dryRun(result)));
    tested.scrollIntoView({ block: "start" });
  }

  function oninput({ target }) {
    if (!target.name) return;
    // The verdict was about the form as it stood.
    patch(tested);
    anyway.hidden = true;
    if (Object.keys(fields.typed()).length) drafts.set(key, fields.typed());
    else forget();
  }

  function onsubmit(event) {
    event.preventDefault();
    attempt(submit, save, problem);
  }

  const bar = h(
    "div.bar-of-actions",
    {},
    problem,
    submit,
    anyway,
    h("button", { type: "button", onclick }, "Test gates"),
    !job && fields.element("paused"),
    h(
      "a.button.plain",
      { href: job ? jobUrl(job.id) : lastList.address, onclick: forget },
      "Cancel",
    ),
  );
  const parts = [h("h1", {}, title), layoutOf(home, fields, shown), tested, bar];
  return h("form.stack", { oninput, onsubmit }, parts);
}
