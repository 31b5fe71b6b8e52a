// Step three: how often it looks, where it reports, who writes, and what that will cost.

import { connectChannel } from "../channels/connect.js";
import { h, patch } from "../lib/dom.js";
import { counted, dollars } from "../lib/words.js";
import { card, facts, labelled, note, select } from "../parts/basics.js";
import { action } from "../parts/feedback.js";
import { message, titled } from "../parts/texts.js";

const SCHEDULES = ["every 5m", "every 15m", "every 1h", "every 6h", "every day 9am"];
const NOWHERE = "No channel: only this panel";

export function reviewCard(draft, home, onChange) {
  const { job } = draft;
  const name = h("input", { name: "name", value: job.name });
  const schedule = h("input", { name: "schedule", value: job.schedule, list: "schedules" });
  const channels = [...new Set([...home.channels, job.deliver])].map((each) => [
    each,
    each === "local" ? NOWHERE : each,
  ]);
  const deliver = select({ name: "deliver" }, channels, job.deliver);
  const byModel = h("input", { type: "checkbox", checked: job.by_model });
  const outlook = h("div.stack");

  function oninput() {
    draft.keep({
      job: {
        name: name.value,
        schedule: schedule.value,
        deliver: deliver.value,
        by_model: byModel.checked,
      },
    });
    onChange();
  }

  function useChannel(channel) {
    deliver.append(h("option", { selected: true }, channel));
    oninput();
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
  return { element, show: (preview) => patch(outlook, outlookOf(preview)) };
}

function outlookOf({ job, cost, calls_model: callsModel, message: sample, warnings }) {
  const model = callsModel && (cost.model ?? cost.provider);
  const rows = facts([
    ["Goes to", job.deliver === "local" ? "This panel's News page, and no further" : job.deliver],
    ["Written by", model || "No model: what changed is sent as it is"],
    ["Cost", model ? costOf(cost) : "Nothing"],
  ]);
  const title = model
    ? `A sample of what ${model} will be given to write about`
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
