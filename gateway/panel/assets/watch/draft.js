// The watch being set up. It is kept for this tab, so that Back and a reload lose nothing.
//
// {url, wish}, then `source` (what the gateway found there), `options` (job options), `tests`
// (the condition's rows) and `job` (its name, schedule, channel, and whether a model writes).
//
// A form holds on to its own draft. Once that is saved or replaced, the form's late timers and
// answers still find it whole, and what they change is no longer stored.

const KEY = "watch";

class Draft {
  keep(change) {
    Object.assign(this, change);
    if (this === current) sessionStorage.setItem(KEY, JSON.stringify(this));
  }

  forget() {
    if (this !== current) return;
    current = new Draft();
    sessionStorage.removeItem(KEY);
  }
}

let current = Object.assign(new Draft(), JSON.parse(sessionStorage.getItem(KEY)));

export const currentDraft = () => current;

export function startDraft(values) {
  current = new Draft();
  current.keep(values);
}
