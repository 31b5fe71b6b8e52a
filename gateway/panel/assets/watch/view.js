// A new watch: give an address, look at what is there, pick what matters, and save.

import { drafts } from "../form/drafts.js";
import { NEW_JOB } from "../form/view.js";
import { get, newestOnly, post } from "../lib/api.js";
import { debounced, h } from "../lib/dom.js";
import { ifStillHere } from "../lib/place.js";
import { jobUrl } from "../lib/urls.js";
import { dollars, learnFlags } from "../lib/words.js";
import { note } from "../parts/basics.js";
import { attempt, clearRefusals, showRefusal } from "../parts/refusal.js";
import { watchBox } from "./box.js";
import { currentDraft } from "./draft.js";
import { listsCard } from "./lists.js";
import { reviewCard } from "./review.js";
import { rulesCard } from "./rules.js";

function settingsOf(draft) {
  const { url, wish, render, sample_id } = draft.source;
  return { url, wish, render, sample_id, options: draft.options, tests: draft.tests, ...draft.job };
}

export function watchView() {
  const steps = h("div");
  const box = watchBox(showSteps);
  let home;

  async function showSteps() {
    const form = stepsForm(currentDraft(), home, box.look);
    steps.replaceChildren(form.element);
    await form.refresh();
  }

  async function load() {
    document.title = "New watch · wakegate";
    const found = await get("panel/form");
    // Loads can overlap. A second form would replace the one that is being typed in.
    if (home) return;
    learnFlags((home = found).options);
    if (currentDraft().source) await showSteps();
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

function stepsForm(draft, home, lookAt) {
  const settings = () => settingsOf(draft);
  const fetchPreview = newestOnly(() => post("panel/watch/preview", settings()));
  const refreshSoon = debounced(() => element.isConnected && refresh(), 120);
  const cards = [
    listsCard(draft, changed, lookAt),
    rulesCard(draft, changed),
    reviewCard(draft, home, changed),
  ];
  const [problem, submit] = [h("div.pinned"), h("button.primary", {}, "Start watching")];
  // Until the next change, what saving was refused for stays, whatever a preview says.
  let isSubmitted = false;

  function changed() {
    isSubmitted = false;
    element.ariaBusy = "true";
    refreshSoon();
  }

  async function refresh() {
    const asked = JSON.stringify(settings());
    element.ariaBusy = "true";
    const preview = await fetchPreview().catch((error) => ({ error }));
    // An answer to older settings would untick what has been ticked since.
    if (!element.isConnected || asked !== JSON.stringify(settings())) return;
    element.ariaBusy = null;
    element.classList.toggle("outdated", Boolean(preview.error));
    if (!isSubmitted) clearRefusals(element, problem);
    if (preview.error) return isSubmitted || showRefusal(element, preview.error, problem);
    // The gateway fetches the source again once its copy has expired.
    draft.keep({ source: { ...draft.source, sample_id: preview.sample_id } });
    for (const card of cards) card.show(preview);
  }

  async function create() {
    const { job } = await post("panel/watch/save", settings());
    draft.forget();
    return job;
  }

  const save = () => ifStillHere(create(), (job) => location.replace(jobUrl(job.id)));

  const toFullForm = () =>
    ifStillHere(fetchPreview(), ({ job }) => {
      drafts.set(NEW_JOB, job);
      location.hash = "#/new";
    });

  function onsubmit(event) {
    event.preventDefault();
    isSubmitted = true;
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
