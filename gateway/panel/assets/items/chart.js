// One item's numeric field over time, with the limits that its job's conditions set.

import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { select, table } from "../parts/basics.js";
import { toastError } from "../parts/feedback.js";
import { folded } from "../parts/texts.js";
import { flattened, isAmong, isAmount, isId } from "./values.js";

const MOST_LISTED = 200;
// Room above and below, in percent, so that no line lies on the edge.
const MARGIN = 10;

const shown = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 12 });

// `show` takes the item as it is now. It draws nothing for one with no numbers.
export function fieldChart() {
  const element = h("div.stack.tight");
  const fetchSeries = newestOnly((query) => get("crons/items/series", query));
  let chosen;

  async function show(job, item, moved = []) {
    const names = numericFields(job, item, moved);
    if (!names.length) return patch(element);
    const field = names.includes(chosen) ? chosen : names[0];
    const series = await fetchSeries({ job_id: job.id, item: item.item, field });
    const onchange = (event) => {
      chosen = event.target.value;
      show(job, item, moved).catch(toastError);
    };
    const choice = select(
      { onchange },
      names.map((name) => [name, name]),
      field,
    );
    const label = names.length > 1 ? h("label.inline", {}, "Chart of", choice) : h("h3", {}, field);
    patch(element, label, series.points.length > 0 && plot(series));
  }

  return { element, show };
}

// The likeliest first: one that the condition names, then one that has changed.
function numericFields(job, item, moved) {
  const all = flattened(item.fields);
  // An item's only field also answers to these names, and a limit goes by the name that it uses.
  const alias = all.length === 1 && ["number", "value"].find((n) => job.named_fields.includes(n));
  if (alias) return [alias];
  const rank = (name) => (isAmong(name, job.named_fields) ? 0 : moved.includes(name) ? 1 : 2);
  const isWanted = ([name, value]) =>
    rank(name) === 0 ? /\d/.test(value) : isAmount(value) && !isId(name);
  const names = all.filter(isWanted).map(([name]) => name);
  return names.sort((a, b) => rank(a) - rank(b));
}

function plot({ field, points, limits }) {
  const values = points.map((point) => point.value);
  const bounds = [...values, ...limits];
  const [low, high] = [Math.min(...bounds), Math.max(...bounds)];
  const [start, end] = [points[0], points.at(-1)].map((point) => Date.parse(point.at));
  const x = (point) => (100 * (Date.parse(point.at) - start)) / (end - start || 1);
  const y = (value) =>
    high === low ? 50 : MARGIN + ((100 - 2 * MARGIN) * (high - value)) / (high - low);
  // Steps, because a value holds until it changes.
  const steps = points.map((point) => `H${x(point)}V${y(point.value)}`).join("");
  const line = h(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    h("path", { d: `M0 ${y(values[0])}${steps}H100` }),
  );
  const level = (style, value, text) =>
    h(`div.level.${style}`, { vars: { "--at": `${y(value)}%` } }, h("span", {}, text));
  const extremes = [...new Set([Math.max(...values), Math.min(...values)])];
  const limitTexts = limits.map((limit) => `limit ${shown(limit)}`);
  const label = [
    `${field} went from ${shown(values[0])} to ${shown(values.at(-1))}`,
    ...limitTexts,
  ].join("; ");
  const rows = points
    .slice(-MOST_LISTED)
    .reverse()
    .map(({ at, value }) => ({ cells: [moment(at), shown(value)] }));
  return [
    h(
      "div.plot",
      { role: "img", "aria-label": label },
      extremes.map((value) => level("", value, shown(value))),
      line,
      limits.map((limit, i) => level("limit", limit, limitTexts[i])),
    ),
    h(
      "div.axis",
      {},
      moment(points[0].at),
      h("strong", {}, `now ${shown(values.at(-1))}`),
      moment(points.at(-1).at),
    ),
    folded("The chart's values", table("The chart's values", ["From", field], rows)),
  ];
}
