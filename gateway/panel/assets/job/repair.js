// The repair that a broken watch offers, or the one that it has lately made.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { relative } from "../lib/time.js";
import { card } from "../parts/basics.js";
import { action, toastWarnings } from "../parts/feedback.js";
import { literal } from "../parts/texts.js";

const SHOWN_FOR = 14 * 24 * 3600 * 1000;

export function repairCard({ id: jobId, repair_status: repair, last_run_at: lastRun }, refresh) {
  if (!repair || (repair.at && new Date(lastRun) - new Date(repair.at) > SHOWN_FOR)) return false;
  const isOffer = repair.state === "offered";
  const send = (how) => () =>
    post(`crons/repair/${how}`, { job_id: jobId, id: repair.id, by: "the panel" })
      .then(toastWarnings)
      .finally(refresh);
  return card(
    isOffer ? "This may mend it" : "Mended after a redesign",
    repair.at && h("span.small.muted", {}, relative(repair.at)),
    h(
      "div.stack.tight",
      {},
      literal(repair.changes, "whole-text"),
      h("p", {}, repair.evidence),
      h(
        "div.buttons",
        {},
        isOffer ? action("Accept", send("accept"), "primary") : action("Undo", send("undo")),
      ),
    ),
  );
}
