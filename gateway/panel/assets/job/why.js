// Why the model did or did not wake: now, or at a time that the reader asks about.

import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { card, note, sentence } from "../parts/basics.js";
import { attempt } from "../parts/refusal.js";
import { folded, literal } from "../parts/texts.js";

// Explaining a monitor's tick runs its filters again, so a quick job is not explained every tick.
const LEAST_GAP = 10_000;

export function whyCard() {
  let job, timer, explained;
  let at = "";
  let lastAt = -Infinity;
  const answer = h("div.stack.tight");
  const input = h("input", {
    placeholder: "yesterday 14:00",
    "aria-label": "A past time",
    autocomplete: "off",
  });
  const button = h("button", {}, "Explain");
  const fetchWhy = newestOnly(() => get("crons/why", { job_id: job.id, at }));

  async function explain() {
    [lastAt, explained] = [performance.now(), standingOf(job)];
    patch(answer, explanation(await fetchWhy()));
  }

  const failed = (error) => patch(answer, note("bad", error.message));

  function onsubmit(event) {
    event.preventDefault();
    at = input.value.trim();
    attempt(button, explain, answer);
  }

  function show(current) {
    job = current;
    clearTimeout(timer);
    if (at) return;
    const wait = standingOf(job) === explained ? lastAt + LEAST_GAP - performance.now() : 0;
    timer = setTimeout(() => element.isConnected && explain().catch(failed), wait);
  }

  const element = card(
    "Why",
    null,
    h("div.stack", {}, answer, h("form.inline", { onsubmit }, input, button)),
  );
  return { element, show };
}

const standingOf = (job) =>
  JSON.stringify([job.state, job.last_outcome, job.held, job.live_run_id]);

function explanation({ summary, details }) {
  return [
    h("p", {}, sentence(summary)),
    details.length > 0 && folded("Details", h("div.stack.tight", {}, details.map(detail))),
  ];
}

// A detail's later lines quote what a gate was given.
function detail(text) {
  const [lead, ...quoted] = text.split("\n");
  return [h("p.small", {}, sentence(lead)), quoted.length > 0 && literal(quoted.join("\n"))];
}
