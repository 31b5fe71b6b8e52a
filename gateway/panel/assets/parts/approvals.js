// Tool calls that wait for a yes or a no.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { relative } from "../lib/time.js";
import { card, jobLink } from "./basics.js";
import { action, toastWarnings } from "./feedback.js";
import { literal } from "./texts.js";

export function approvals(waiting, refresh) {
  const rows = waiting.map((approval) => row(approval, refresh));
  return rows.length > 0 && card("Waiting for your approval", null, h("ul.stack", {}, rows));
}

function row(approval, refresh) {
  const { id, tool, shown, expires_at: expires } = approval;
  const answer = (how) => () =>
    post(`crons/approvals/${how}`, { id, by: "the panel" }).then(toastWarnings).finally(refresh);
  return h(
    "li.approval.stack.tight",
    { "data-key": id },
    h("p", {}, jobLink(approval), " wants to call ", h("code", {}, tool), " with:"),
    literal(shown, "whole-text"),
    h(
      "div.buttons",
      {},
      action("Approve", answer("approve"), "primary"),
      action("Deny", answer("deny")),
      h("span.small.muted", {}, "No answer is a denial, ", relative(expires), "."),
    ),
  );
}
