// An opened run: the reply first, then how it came about.

import { changeList } from "../items/change.js";
import { lessOfRun } from "../items/less.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ifStillHere } from "../lib/place.js";
import { duration, moment } from "../lib/time.js";
import { capital, counted, dollars, number } from "../lib/words.js";
import { facts, note } from "../parts/basics.js";
import { showDialog } from "../parts/dialogs.js";
import { action } from "../parts/feedback.js";
import { gatePath, inputs } from "../parts/gates.js";
import { pictures } from "../parts/pictures.js";
import { folded, literal, notice, reply, titled } from "../parts/texts.js";

export function runBody(page, job, openItem) {
  const { run, detail } = page;
  const { changes, total } = page.items;
  return [
    page.reply && titled(page.by_model ? "Reply" : "Message", reply(page)),
    pictures(page.pictures),
    run.error && titled("Error", literal(run.error, run.outcome === "held" ? "" : "bad")),
    run.warnings.map((warning) => note("warn", warning)),
    gatePath(run.gates),
    changes.length > 0 &&
      titled("What changed", [
        changeList(changes, job, { open: openItem }),
        total > changes.length &&
          h("p.small.muted", {}, `And ${number(total - changes.length)} more.`),
      ]),
    inputs(changes.length ? { ...detail, monitor_diff: null } : detail),
    toolCalls(detail.tool_calls ?? []),
    run.notices.length > 0 &&
      folded(
        "Alerts",
        h(
          "div.stack",
          {},
          run.notices.map((each) => notice(each.text)),
        ),
      ),
    receipt(run),
    run.outcome &&
      h(
        "div.buttons",
        {},
        action("Raw file", () => ifStillHere(fetchRawFile(run), (file) => showRawFile(run, file))),
        lessOfRun(run, job),
      ),
  ];
}

function toolCalls(calls) {
  const rows = calls.map((call) =>
    h(
      "li.stack.tight",
      {},
      h("p", {}, h("code", {}, call.name), " ", call.is_error && h("span.tag.bad", {}, "error")),
      literal(call.arguments),
      literal(call.result, call.is_error ? "bad" : ""),
    ),
  );
  return calls.length > 0 && folded(`Tool calls (${calls.length})`, h("ol.calls", {}, rows));
}

function receipt(run) {
  const tokens = `${number(run.input_tokens)} tokens in, ${number(run.output_tokens)} out`;
  const took = run.finished_at && `, took ${duration(run.started_at, run.finished_at)}`;
  const spent = `${capital(dollars(run.cost_usd))} · ${counted(run.model_calls, "call")} · ${tokens}`;
  return facts([
    ["Started", [moment(run.started_at, run.timezone, { seconds: true }), took]],
    ["Missed", run.missed_slots > 0 && counted(run.missed_slots, "slot")],
    ["Ran on", run.worker],
    ["Model", run.model && `${run.model}, through ${run.provider}`],
    ["Cost", run.model_calls ? spent : run.outcome && "Nothing: no model was called"],
    [
      "Delivery",
      run.deliveries.length ? run.deliveries.map(delivery) : run.message && "The output file only",
    ],
    ["Run", h("code", {}, run.id)],
  ]);
}

function delivery({ channel, state, attempts, error }) {
  const tone = { sent: "good", failed: "bad" }[state] ?? "warn";
  const tries = attempts > 1 || error ? ` after ${counted(attempts, "attempt")}` : "";
  return h("p", {}, `${channel} `, h(`span.tag.${tone}`, {}, state), tries, error && `: ${error}`);
}

const fetchRawFile = (run) => get("crons/markdown", { job_id: run.job_id, run_id: run.id });

function showRawFile(run, { content, output_file: path }) {
  const href = URL.createObjectURL(new Blob([content], { type: "text/markdown" }));
  const download = h(
    "a.button",
    { href, download: path?.split("/").at(-1) ?? `${run.id}.md` },
    "Download",
  );
  const dialog = showDialog("Raw file", [h("p.small.muted", {}, path), literal(content)], download);
  dialog.addEventListener("close", () => URL.revokeObjectURL(href));
}
