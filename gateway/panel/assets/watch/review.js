// Step three: how often it looks, where it reports, who writes, and what that will cost.

import { connectChannel } from "../channels/connect.js";
import { h, patch } from "../lib/dom.js";
import { capital, counted, dollars } from "../lib/words.js";
import { card, facts, labelled, note, select, sentence } from "../parts/basics.js";
import { action } from "../parts/feedback.js";
import { message, titled } from "../parts/texts.js";

const SCHEDULES = ["every 5m", "every 15m", "every 1h", "every 6h", "every day 9am"];
const NOWHERE = "No channel: only this panel";

export function reviewCard(draft, home, onChange) {
  const job = draft.jobFields;
  const name = h("input", { name: "name", value: job.name });
  const schedule = h("input", { name: "schedule", value: job.schedule, list: "schedules" });
  const channels = [...new Set([...home.channels, job.deliver])].map((each) => [
    each,
    each === "local" ? NOWHERE : each,
  ]);
  const deliver = select({ name: "deliver" }, channels, job.deliver);
  const byModel = h("input", { type: "checkbox", name: "by_model", checked: job.by_model });
  const outlook = h("div.stack");

  function oninput({ target }) {
    const value = target === byModel ? target.checked : target.value;
    draft.keep({ job: { ...draft.job, [target.name]: value } });
    onChange();
  }

  function useChannel(channel) {
    deliver.append(h("option", { selected: true }, channel));
    oninput({ target: deliver });
  }

  const fields = h(
    "div.fields.thirds",
    { oninput },
    labelled("Name", name),
    labelled("Schedule", schedule),
    h(
      "div.stack.tight",
      {},
      labelled("Deliver to", deliver),
      action("Connect a channel", () => connectChannel(home, useChannel)),
    ),
    home.model && h("label.inline.whole", {}, byModel, `Let ${home.model} write the messages`),
    h(
      "datalist",
      { id: "schedules" },
      SCHEDULES.map((value) => h("option", { value })),
    ),
  );
  const element = card("3. Check it", null, h("div.stack", {}, fields, outlook));
  return {
    element,
    follow: () => name.value === draft.jobFields.name || (name.value = draft.jobFields.name),
    show: (preview) => patch(outlook, outlookOf(preview, draft)),
  };
}

function outlookOf(preview, { list, source, touched }) {
  const { job, cost, calls_model: callsModel, message: sample, warnings } = preview;
  const model = callsModel && (cost.model ?? cost.provider);
  const judged = job.screen_if;
  // Once there are rules of the user's own, or the model's, those stand for the wish.
  const unread = !(job.when || judged || touched.length) && list.unread;
  const rows = facts([
    ["Free to check", sentence(capital(preview.free))],
    ["Costs a judge's call", judged && `For each of those: ${judged}`],
    ["Cannot be done", source.cannot],
    ["Not understood", unread && `“${unread}”. So you hear of more. A condition narrows it.`],
    ["Goes to", job.deliver === "local" ? "This panel's News page, and no further" : job.deliver],
    ["Written by", model || "No model: what changed is sent as it is"],
    ["Cost", model ? costOf(cost) : judged ? "Only the judge's calls" : "Nothing"],
  ]);
  const isForm = job.when && !preview.preview.matching;
  const title = model
    ? `${isForm ? "The form" : "A sample"} of what ${model} will be given to write about`
    : isForm
      ? "The form of a message, as nothing matches now"
      : "A sample message";
  return [
    sample && titled(title, message(sample)),
    rows,
    warnings.map((text) => note("warn", text)),
  ];
}

function costOf({ wake_usd: each, ticks_a_month: looks, most_usd_a_month: most }) {
  if (each == null) return "Looking is free. The model's price is not known.";
  const worst = `if all ${counted(looks, "look")} of a month had news, ${dollars(most)}`;
  return `About ${dollars(each)} a message. Looking is free; ${worst}.`;
}
