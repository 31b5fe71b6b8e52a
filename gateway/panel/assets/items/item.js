// One item in a dialog: its chart, its history, its fields, and its mute.

import { get, isReadOnly, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { facts, note, unfolding } from "../parts/basics.js";
import { showDialog } from "../parts/dialogs.js";
import { pager } from "../parts/pager.js";
import { titled } from "../parts/texts.js";
import { changeList, thinnedNote } from "./change.js";
import { fieldChart } from "./chart.js";
import { muteButton } from "./hidden.js";
import { asText, flattened, sourceLink, titleOf } from "./values.js";

const CHANGES_PER_PAGE = 20;

// Draws the item that is open anew, if one is.
export let refreshOpenItem = () => {};

// `which` is an item, or a change of one.
export async function showItem(job, which, refresh) {
  const [body, chart] = [h("div.stack", {}, h("p.muted", {}, "Loading…")), fieldChart()];
  const [top, history] = [h("div.stack.tight"), h("div.stack")];
  const dialog = showDialog(titleOf(which), body);
  let page = 1;
  refreshOpenItem = (current) => {
    job = current;
    return dialog.open && load();
  };

  const fetchItem = newestOnly(() => {
    const range = { offset: (page - 1) * CHANGES_PER_PAGE, limit: CHANGES_PER_PAGE };
    return Promise.all([
      get("crons/items", { job_id: job.id, key: which.key, limit: 1000 }),
      get("crons/items/history", { job_id: job.id, item: which.item, noise_last: true, ...range }),
    ]);
  });

  async function load(to = page) {
    page = to;
    const [{ items }, past] = await fetchItem();
    const item = items.find((each) => each.item === which.item);
    patch(
      top,
      item ? standing(job, item, refresh) : note("", "The job no longer remembers this item."),
    );
    const pages = pager({ total: past.total, per_page: CHANGES_PER_PAGE }, page, history, load);
    patch(
      history,
      titled("History", [historyOf(past, job), pages]),
      item && titled("Fields", fieldsOf(item)),
    );
    if (item) await chart.show(job, item);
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
    h(
      "div",
      {},
      h("p", {}, sourceLink(item.link)),
      h("p.small.muted", {}, dates),
      item.also_in?.length > 0 && h("p.small.muted", {}, `Also seen at ${item.also_in.join(", ")}`),
    ),
    !isReadOnly && muteButton(job, mute, item.muted, "this item", refresh),
  );
}

function historyOf({ changes, thinned }, job) {
  const order = changes.some((change) => change.hidden) && "News first, then what was hidden.";
  return [
    order && h("p.small.muted", {}, order),
    thinnedNote(thinned),
    changes.length ? changeList(changes, job) : h("p.muted", {}, "No change is on record."),
  ];
}

const fieldsOf = (item) =>
  facts(flattened(item.fields).map(([name, value]) => [name, unfolding(asText(value), 200)]));
