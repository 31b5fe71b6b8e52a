// One item in a dialog: its chart, its history, its fields, and its mute.

import { get } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { facts, note, unfolding } from "../parts/basics.js";
import { showDialog } from "../parts/dialogs.js";
import { titled } from "../parts/texts.js";
import { changeList } from "./change.js";
import { fieldChart } from "./chart.js";
import { muteButton } from "./hidden.js";
import { asText, flattened, sourceLink, titleOf } from "./values.js";

const CHANGES_SHOWN = 100;

// `which` is an item, or a change of one.
export async function showItem(job, which, refresh) {
  const [body, chart] = [h("div.stack", {}, h("p.muted", {}, "Loading…")), fieldChart()];
  const [top, history] = [h("div.stack.tight"), h("div.stack")];
  showDialog(titleOf(which), body);

  async function load() {
    const [{ items }, past] = await Promise.all([
      get("crons/items", { job_id: job.id, key: which.key, limit: 1000 }),
      get("crons/items/history", { job_id: job.id, item: which.item, limit: CHANGES_SHOWN }),
    ]);
    const item = items.find((each) => each.item === which.item);
    patch(
      top,
      item
        ? standing(job, item, () => load().then(refresh))
        : note("", "The job no longer remembers this item."),
    );
    patch(
      history,
      titled("History", historyOf(past, job)),
      item && titled("Fields", fieldsOf(item)),
    );
    const moved = past.changes.flatMap((change) =>
      change.kind === "changed" ? change.fields : [],
    );
    if (item)
      await chart.show(
        job,
        item,
        moved.map((field) => field.name),
      );
  }

  await load().then(
    () => body.replaceChildren(top, chart.element, history),
    (error) => patch(body, note("bad", error.message)),
  );
}

function standing(job, item, refresh) {
  const dates = [
    "First seen ",
    moment(item.first_seen_at, job.timezone),
    item.left_at && [" · gone since ", moment(item.left_at)],
    item.matches && !item.left_at && " · meets the condition",
  ];
  // It may be muted by its bare key, as one would type it.
  const mute = item.muted && job.mute.includes(`item:${item.key}`) ? `item:${item.key}` : item.mute;
  return h(
    "div.spread",
    {},
    h("div", {}, h("p", {}, sourceLink(item.link)), h("p.small.muted", {}, dates)),
    muteButton(job, mute, item.muted, "this item", refresh),
  );
}

function historyOf({ changes, total }, job) {
  if (!total) return h("p.muted", {}, "No change is on record.");
  const more =
    total > changes.length && h("p.small.muted", {}, `The newest ${changes.length} of ${total}.`);
  return [changeList(changes, job), more];
}

const fieldsOf = (item) =>
  facts(flattened(item.fields).map(([name, value]) => [name, unfolding(asText(value), 200)]));
