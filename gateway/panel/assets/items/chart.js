// One item's numeric field over time, with the limits that its job's conditions set.

import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment } from "../lib/time.js";
import { select, table } from "../parts/basics.js";
import { toastError } from "../parts/feedback.js";
import { folded } from "../parts/texts.js";
import { thinnedNote } from "./change.js";
import { cut, flattened, isAmong, isAmount, isId } from "./values.js";

const MOST_LISTED = 200;
// Room above and below, in percent, so that no line lies on the edge.
const MARGIN = 10;

const shown = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 12 });

// `show` takes the item as it is now. It draws nothing for one that never had a number.
export function fieldChart() {
  const element = h("div.stack.tight");
  const fetchSeries = newestOnly((query) => get("crons/items/series", query));
  let chosen;

  async function show(job, item) {
    const about = { job_id: job.id, item: item.item };
    const { changes } = await get("crons/items/history", {
      ...about,
      noise_last: true,
      limit: 100,
    });
    const names = numericFields(job, item, changes);
    if (!names.length) return patch(element);
    const field = names.includes(chosen) ? chosen : names[0];
    const series = await fetchSeries({ ...about, field });
    const onchange = (event) => {
      chosen = event.target.value;
      show(job, item).catch(toastError);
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

// The likeliest first: one that the condition names, one that has moved, the rest, and noise.
function numericFields(job, item, changes) {
  const all = flattened(item.fields);
  // An item's only field also answers to these names, and a limit goes by the name that it uses.
  const alias = all.length === 1 && ["number", "value"].find((n) => job.named_fields.includes(n));
  if (alias) return [alias];
  const past = changes.flatMap((change) => change.fields);
  const pairs = [...past.flatMap((f) => [f.old, f.new].map((value) => [f.name, value])), ...all];
  const byName = Map.groupBy(pairs, ([name]) => name);
  const valuesOf = (name) => byName.get(name).flatMap(([, value]) => value ?? []);
  const isNoise = (name) =>
    job.mute.includes(`field:${name}`) || past.some((f) => f.name === name && f.hidden);
  const hasMoved = (name) =>
    new Set(valuesOf(name)).size > 1 || (all.find(([each]) => each === name)?.[1] ?? null) === null;
  const rank = (name) =>
    isAmong(name, job.named_fields) ? 0 : isNoise(name) ? 3 : hasMoved(name) ? 1 : 2;
  const isWanted = (name) =>
    valuesOf(name).some((value) =>
      rank(name) ? isAmount(value) && !isId(name) : /\d/.test(value),
    );
  return [...byName.keys()].filter(isWanted).sort((a, b) => rank(a) - rank(b));
}

// An amount keeps its source's spelling, such as $1,249.50. One within a sentence does not.
const written = ({ value, text }) =>
  isAmount(text) && text !== String(value) ? text : shown(value);

function plot({ field, points, limits = [], gone, now, now_text: text, thinned_until: until }) {
  const values = points.map((point) => point.value);
  const bounds = [...values, ...limits];
  const [low, high] = [Math.min(...bounds), Math.max(...bounds)];
  const [first, last] = [points[0], points.at(-1)];
  const [start, end] = [first.at, now].map(Date.parse);
  const x = (at) => (100 * (Date.parse(at) - start)) / (end - start || 1);
  const y = (value) =>
    high === low ? 50 : MARGIN + ((100 - 2 * MARGIN) * (high - value)) / (high - low);
  // Steps, because a value holds until it changes. The pen lifts where there was none.
  const step = (point, i) =>
    `${points[i - 1]?.until === point.at ? "V" : `M${x(point.at)} `}${y(point.value)}H${x(point.until)}`;
  const line = h(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    h("path", { d: points.map(step).join("") }),
  );
  const level = (style, value, label) =>
    h(`div.level.${style}`, { vars: { "--at": `${y(value)}%` } }, h("span", {}, label));
  const extremes = [...new Set([Math.max(...values), Math.min(...values)])];
  const limitTexts = limits.map((limit) => `limit ${shown(limit)}`);
  const label = [`${field} went from ${written(first)} to ${written(last)}`, ...limitTexts];
  const present = text === last.text ? written(last) : cut(text ?? "no value", 40);
  const rows = points.slice(-MOST_LISTED).map((point) => ({
    cells: [moment(point.at), moment(point.until), written(point)],
  }));
  return [
    h(
      "div.plot",
      { role: "img", "aria-label": label.join("; ") },
      extremes.map((value) => level("", value, written(points[values.indexOf(value)]))),
      line,
      limits.map((limit, i) => level("limit", limit, limitTexts[i])),
    ),
    h(
      "div.axis",
      {},
      moment(first.at),
      h("strong", {}, gone ? "gone" : `now ${present}`),
      moment(now),
    ),
    until && thinnedNote([{ field, until }]),
    folded(
      "The chart's values",
      table("The chart's values", ["From", "Until", field], rows.reverse()),
    ),
  ];
}
