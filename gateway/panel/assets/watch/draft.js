// The watch being set up. It is kept for this tab, so that Back and a reload lose nothing.
//
// {url, wish}, then `source` (what the gateway found there), `options` (job options), `tests`
// (the condition's rows) and `job` (its name, schedule, channel, and whether a model writes).

const KEY = "watch";

export const draft = JSON.parse(sessionStorage.getItem(KEY)) ?? {};

export function keep(change) {
  sessionStorage.setItem(KEY, JSON.stringify(Object.assign(draft, change)));
}

export function forget() {
  for (const name of Object.keys(draft)) delete draft[name];
  sessionStorage.removeItem(KEY);
}
