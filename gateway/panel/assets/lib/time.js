// Times. The gateway writes each in its job's zone, so the digits are shown as they came and the
// browser's own zone plays no part.

import { h } from "./dom.js";

const DAYS = "Sun Mon Tue Wed Thu Fri Sat".split(" ");
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

let skew = 0;

// "In 5 min" is counted on the gateway's clock, which the browser's may not agree with.
export function setClock(gatewaySeconds) {
  skew = gatewaySeconds * 1000 - Date.now();
}

export function day(iso) {
  const date = new Date(`${iso.slice(0, 10)}T00:00Z`);
  const isThisYear = date.getUTCFullYear() === new Date(Date.now() + skew).getUTCFullYear();
  const text = `${DAYS[date.getUTCDay()]} ${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
  return isThisYear ? text : `${text} ${date.getUTCFullYear()}`;
}

export function clock(iso, { seconds = false } = {}) {
  return iso.slice(11, seconds ? 19 : 16);
}

// Without a `zone`, the caller names it nearby.
export function moment(iso, zone, options) {
  const text = `${day(iso)}, ${clock(iso, options)}${zone ? ` ${zone}` : ""}`;
  return h("time", { datetime: iso }, text);
}

export function relative(iso) {
  return h("time.relative", { datetime: iso }, distance(iso));
}

export function refreshRelativeTimes() {
  for (const time of document.querySelectorAll("time.relative")) {
    time.firstChild.data = distance(time.dateTime);
  }
}

function distance(iso) {
  const seconds = (Date.parse(iso) - Date.now() - skew) / 1000;
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  if (!unit) return seconds > 1 ? "in under a minute" : "just now";
  const amount = `${Math.round(Math.abs(seconds) / unit[1])} ${unit[0]}`;
  return seconds > 0 ? `in ${amount}` : `${amount} ago`;
}

export function duration(from, to) {
  const seconds = (Date.parse(to) - Date.parse(from)) / 1000;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 2 : 0)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}
