// What a run, or a dry run, met on its way.

import { h } from "../lib/dom.js";
import { capital, outcomeName, reasonText } from "../lib/words.js";
import { note } from "./basics.js";
import { diff, folded, literal, message, titled } from "./texts.js";

export function gatePath(gates) {
  const steps = gates.map(({ gate, verdict, detail }) =>
    h(
      `li.step.${verdict}`,
      {},
      h("strong", {}, capital(gate)),
      h("span.verdict", {}, verdict),
      h("span.detail", {}, detail),
    ),
  );
  return steps.length > 0 && titled("Path through the gates", h("ol.path", {}, steps));
}

export function inputs(detail, { open = false } = {}) {
  return [
    detail.monitor_diff && titled("What changed", diff(detail.monitor_diff)),
    detail.findings && folded("All that it found", message(detail.findings), true),
    detail.unread && titled("Never sent", message(detail.unread)),
    detail.script_output && folded("Script output", literal(detail.script_output), open),
    detail.monitor_output && folded("Monitor output", literal(detail.monitor_output)),
    detail.collected && folded("Collected reports", literal(detail.collected)),
    detail.screened && folded("The judge's verdicts", literal(detail.screened)),
    detail.screen_prompt && folded("What the judge was asked", literal(detail.screen_prompt)),
    detail.prompt && folded("Prompt", literal(detail.prompt), open),
  ];
}

export function dryRun(result) {
  return h(
    "div.stack",
    {},
    h(
      `p.note.${result.error ? "bad" : "good"}`,
      {},
      h("strong", {}, verdictOf(result)),
      " Nothing was sent or stored.",
    ),
    result.error && titled("Error", literal(result.error, "bad")),
    !result.error && result.message && titled("Message", message(result.message)),
    gatePath(result.gates),
    inputs(result, { open: true }),
    result.warnings.map((warning) => note("warn", warning)),
  );
}

function verdictOf({ would_wake: wouldWake, outcome, reason }) {
  if (outcome === "ok") return "It would send a message, without calling a model.";
  if (outcome === "failed") return `It would fail: ${reasonText(reason)}.`;
  if (wouldWake) return "It would wake the model.";
  return `It would stay quiet: ${reasonText(reason) ?? outcomeName(outcome).toLowerCase()}.`;
}
