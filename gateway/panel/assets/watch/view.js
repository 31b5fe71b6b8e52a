// A new watch: give an address, look at what is there, pick what matters, and save.

import { drafts } from "../form/drafts.js";
import { NEW_JOB } from "../form/view.js";
import { get, newestOnly, post } from "../lib/api.js";
import { debounced, h } from "../lib/dom.js";
import { ifStillHere } from "../lib/place.js";
import { jobUrl } from "../lib/urls.js";
import { dollars } from "../lib/words.js";
import { note } from "../parts/basics.js";
import { action } from "../parts/feedback.js";
import { attempt, clearRefusals, showRefusal } from "../parts/refusal.js";
import { watchBox } from "./box.js";
import { currentDraft } from "./draft.js";
import { listsCard } from "./lists.js";
import { reviewCard } from "./review.js";
import { rulesCard } from "./rules.js";

function settingsOf(draft) {
  const { address, wish, sample_id } = draft.source;
  const { options, tests, jobFields } = draft;
  return { address, wish, sample_id, options, tests, ...jobFields };
}

// Whatever is on screen goes along, even if it cannot be saved as it is.
function toFullForm() {
  const draft = currentDraft();
  const { url, wish, job } = draft;
  const asked = draft.isLookedAt ? settingsOf(draft) : { url, wish, ...job };
  return ifStillHere(post("panel/watch/fields", asked), ({ fields }) => {
    if (url || wish) drafts.set(NEW_JOB, fields);
    draft.keep({ isInFullForm: true });
    location.hash = "#/new";
  });
}

export function watchView() {
  const steps = h("div");
  const outdated = note("plain", "Press “Look at it” to go on. Your settings are kept.");
  const box = watchBox(showSteps, showIfCurrent);
  let home;

  // The steps are about one address and one wish, so they cannot be saved under another.
  function showIfCurrent() {
    steps.hidden = !currentDraft().isLookedAt;
    outdated.hidden = !(steps.hidden && currentDraft().source);
  }

  async function showSteps() {
    const form = stepsForm(currentDraft(), home, box.look);
    steps.replaceChildren(form.element);
    showIfCurrent();
    await form.refresh();
  }

  async function load() {
    document.title = "New watch · wakegate";
    const found = await get("panel/form");
    // Loads can overlap. A second form would replace the one that is being typed in.
    if (home) return;
    home = found;
    showIfCurrent();
    if (currentDraft().source) await showSteps();
  }

  const element = h(
    "div.narrow.stack",
    {},
    h("div.spread", {}, h("h1", {}, "New watch"), action("Use the full form", toFullForm, "link")),
    h("section.card", { "aria-label": "What to watch" }, box.element),
    outdated,
    steps,
  );
  return { element, load, concerns: () => !home };
}

function stepsForm(draft, home, lookAt) {
  const settings = () => settingsOf(draft);
  const fetchPreview = newestOnly(() => post("panel/watch/preview", settings()));
  const refreshSoon = debounced(() => element.isConnected && refresh(), 120);
  const rules = rulesCard(draft, home, changed);
  const cards = [listsCard(draft, changed, lookAt), rules, reviewCard(draft, home, changed)];
  const follow = () => cards.forEach((card) => card.follow?.());
  const [problem, submit] = [h("div.pinned"), h("button.primary", {}, "Start watching")];
  // Until the next change, what saving was refused for stays, whatever a preview says.
  let isSubmitted = false;

  function changed() {
    isSubmitted = false;
    follow();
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
    if (preview.error) rules.showCure(preview.error);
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
  follow();
  return { element, refresh };
}
