// A new watch: give an address, look at what is there, pick what matters, and save.

import { drafts } from "../form/drafts.js";
import { NEW_JOB } from "../form/view.js";
import { get, newestOnly, post } from "../lib/api.js";
import { debounced, h } from "../lib/dom.js";
import { jobUrl } from "../lib/urls.js";
import { dollars, learnFlags } from "../lib/words.js";
import { note } from "../parts/basics.js";
import { attempt, clearRefusals, showRefusal } from "../parts/refusal.js";
import { watchBox } from "./box.js";
import { draft, forget, keep } from "./draft.js";
import { listsCard } from "./lists.js";
import { reviewCard } from "./review.js";
import { rulesCard } from "./rules.js";

function settings() {
  const { url, wish, render, sample_id } = draft.source;
  return { url, wish, render, sample_id, options: draft.options, tests: draft.tests, ...draft.job };
}

const fetchPreview = newestOnly(() => post("panel/watch/preview", settings()));

export function watchView() {
  const steps = h("div");
  const box = watchBox(showSteps);
  let home;

  async function showSteps() {
    const form = stepsForm(home, box.look);
    steps.replaceChildren(form.element);
    await form.refresh();
  }

  async function load() {
    document.title = "New watch · wakegate";
    if (home) return;
    home = await get("panel/form");
    learnFlags(home.options);
    if (draft.source) await showSteps();
  }

  const element = h(
    "div.narrow.stack",
    {},
    h("div.spread", {}, h("h1", {}, "New watch"), h("a", { href: "#/new" }, "Use the full form")),
    h("section.card", { "aria-label": "What to watch" }, box.element),
    steps,
  );
  return { element, load, concerns: () => !home };
}

function stepsForm(home, lookAt) {
  const problem = h("div.pinned");
  const changed = debounced(() => element.isConnected && refresh(), 120);
  const cards = [listsCard(changed, lookAt), rulesCard(changed), reviewCard(home, changed)];
  const submit = h("button.primary", {}, "Start watching");

  async function refresh() {
    const asked = JSON.stringify(settings());
    const preview = await fetchPreview().catch((error) => ({ error }));
    // An answer to older settings would untick what has been ticked since.
    if (!element.isConnected || asked !== JSON.stringify(settings())) return;
    clearRefusals(element, problem);
    element.classList.toggle("outdated", Boolean(preview.error));
    if (preview.error) return showRefusal(element, preview.error, problem);
    // The gateway fetches the source again once its copy has expired.
    keep({ source: { ...draft.source, sample_id: preview.sample_id } });
    for (const card of cards) card.show(preview);
  }

  async function save() {
    const { job } = await post("panel/watch/save", settings());
    forget();
    location.replace(jobUrl(job.id));
  }

  async function toFullForm() {
    drafts.set(NEW_JOB, (await fetchPreview()).job);
    location.hash = "#/new";
  }

  function onsubmit(event) {
    event.preventDefault();
    attempt(submit, save, problem);
  }

  // Enter in a field is for seeing what it does, not for saving.
  const onkeydown = (event) => event.key !== "Enter" || !event.target.matches("input");
  const onclick = (event) => attempt(event.currentTarget, toFullForm, problem);
  const element = h(
    "form.stack",
    { onsubmit, onkeydown },
    draft.source.chosen_by === "model" &&
      note(
        "plain",
        `${home.model} chose these settings from your words, for ${dollars(draft.source.setup_usd)}. Check them.`,
      ),
    draft.source.warnings.map((text) => note("warn", text)),
    cards.map((card) => card.element),
    problem,
    h(
      "div.spread",
      {},
      submit,
      h("button.plain", { type: "button", onclick }, "Go on in the full form"),
    ),
  );
  return { element, refresh };
}
