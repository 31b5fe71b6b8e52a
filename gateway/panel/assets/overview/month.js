// This month's spending and savings, as figures and as a chart by day.

import { h } from "../lib/dom.js";
import { day, relative } from "../lib/time.js";
import { counted, dollars, number } from "../lib/words.js";
import { card, legend, table } from "../parts/basics.js";
import { folded } from "../parts/texts.js";

const ESTIMATE =
  "Savings are an estimate: each tick that a gate stopped, at its job's mean cost per wake.";
const BY_DOLLARS = {
  names: ["Spent", "Saved"],
  split: (sums) => [sums.cost_usd ?? 0, sums.saved_usd ?? 0],
  show: dollars,
};
// With no prices, or no model, counts still show that the jobs are at work.
const BY_TICKS = {
  names: ["Wakes", "Free ticks"],
  split: (sums) => [sums.wakes, sums.ticks - sums.wakes],
  show: number,
};
const BUDGETS = {
  monthly_usd: "Monthly budget",
  daily_usd: "Daily budget",
  daily_calls: "Calls today",
};

export function monthCard(month, status) {
  const { total } = month;
  const unpriced = total.unpriced_wakes ? `, ${number(total.unpriced_wakes)} unpriced` : "";
  const figures = h(
    "dl.figures",
    {},
    figure("Spent", dollars(total.cost_usd), counted(total.wakes, "wake") + unpriced),
    figure("Saved (est.)", dollars(total.saved_usd), counted(total.gated_ticks, "gated tick")),
    figure(
      "Ticks",
      number(total.ticks),
      total.ticks ? `${share(total.wakes, total.ticks)} woke a model` : "none yet",
    ),
  );
  const byDay = daysOf(month);
  const left = h(
    "div.stack",
    {},
    figures,
    h("div.budgets", {}, Object.entries(month.budget).map(budget)),
  );
  return card(
    "This month",
    gatewayLine(status),
    h("div.month", {}, left, chart(byDay, month.today, status.timezone)),
    folded(
      "Day by day",
      h("div.stack.tight", {}, dayTable(byDay, month.today), h("p.small.muted", {}, ESTIMATE)),
    ),
  );
}

function share(part, whole) {
  const percent = (100 * part) / whole;
  return percent > 0 && percent < 0.1 ? "under 0.1%" : `${Number(percent.toFixed(1))}%`;
}

function figure(name, value, detail) {
  return h("div", {}, h("dt", {}, name), h("dd.big", {}, value), h("dd.small.muted", {}, detail));
}

function budget([name, { used, limit }]) {
  if (limit == null) return null;
  const show = name.endsWith("usd") ? dollars : number;
  const vars = { "--share": limit ? Math.min(used / limit, 1) : 1 };
  const text = [h("p", {}, BUDGETS[name]), h("p", {}, `${show(used)} of ${show(limit)}`)];
  return h(
    "div.budget.small.muted",
    {},
    text,
    h(`div.meter.${used >= limit ? "full" : ""}`, { vars }),
  );
}

function gatewayLine(status) {
  const live = status.live_run_count > 0 && `${number(status.live_run_count)} running · `;
  const started = status.started_at && ["gateway started ", relative(status.started_at), " · "];
  return h("span.small.muted", {}, live, started, `v${status.version}`);
}

function daysOf(month) {
  const scale = month.total.cost_usd || month.total.saved_usd ? BY_DOLLARS : BY_TICKS;
  const known = new Map(month.days.map((each) => [each.day, each]));
  const days = datesOf(month.today).map((date) => {
    const [low, high] = known.has(date) ? scale.split(known.get(date)) : [0, 0];
    return { date, low, high };
  });
  return { scale, days };
}

function dayTable({ scale, days }, today) {
  const rows = days
    .filter(({ date, low, high }) => date === today || low || high)
    .map(({ date, low, high }) => ({ cells: [day(date), scale.show(low), scale.show(high)] }));
  return table("Day by day", ["Day", ...scale.names], rows.reverse());
}

function chart({ scale, days }, today, zone) {
  const tallest = Math.max(...days.map(({ low, high }) => low + high));
  const bars = days.map(({ date, low, high }) => {
    const label = `${day(date)}: ${scale.names[0]} ${scale.show(low)}, ${scale.names[1]} ${scale.show(high)}`;
    const part = (kind, value) =>
      value > 0 && h(`i.${kind}`, { vars: { "--share": value / tallest } });
    // A tap shows its values. The keyboard has the table, and is spared a month of stops.
    const about =
      date > today ? { "aria-hidden": "true" } : { role: "img", "aria-label": label, tabindex: -1 };
    return h(
      `div.bar.${date === today ? "today" : ""}`,
      about,
      part("saved", high),
      part("spent", low),
    );
  });
  const keys = legend([
    ["spent", scale.names[0]],
    ["saved", scale.names[1]],
  ]);
  return h(
    "figure.chart",
    { "aria-label": "By day" },
    h(
      "div.axis",
      {},
      h("span", {}, tallest > 0 ? `Tallest day: ${scale.show(tallest)}` : "Nothing yet"),
      keys,
    ),
    h("div.bars", {}, bars),
    h(
      "div.axis",
      {},
      h("span", {}, day(days[0].date)),
      h("span", {}, zone),
      h("span", {}, day(days.at(-1).date)),
    ),
  );
}

function datesOf(today) {
  const [year, month] = today.split("-").map(Number);
  const length = new Date(Date.UTC(year, month, 0)).getUTCDate();
  return Array.from({ length }, (_, i) => `${today.slice(0, 8)}${String(i + 1).padStart(2, "0")}`);
}
