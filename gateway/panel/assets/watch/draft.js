// The watch being set up. It is kept for this tab, so that Back and a reload lose nothing.
//
// {url, wish} as typed, then `source` (what the gateway found there), `list` (the one picked),
// `options` (job options), `touched` (the names of those that the user set), `tests` (the
// condition's rows) and `job` (what the user set of its name, schedule, channel and writer).
//
// A form holds on to its own draft. Once that is saved or replaced, the form's late timers and
// answers still find it whole, and what they change is no longer stored.

const KEY = "watch";
const BLANK = { url: "", wish: "", options: {}, touched: [], tests: [], job: {} };

class Draft {
  constructor(values) {
    Object.assign(this, structuredClone(BLANK), values);
  }

  // Whether what was found is for the address and the wish that are on screen.
  get isLookedAt() {
    return Boolean(this.source) && this.source.url === this.url && this.source.wish === this.wish;
  }

  get jobFields() {
    return { ...this.source.job, ...(this.list.title && { name: this.list.title }), ...this.job };
  }

  set(options) {
    const touched = [...new Set([...this.touched, ...Object.keys(options)])];
    this.keep({ options: { ...this.options, ...options }, touched });
  }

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

let current = new Draft(JSON.parse(sessionStorage.getItem(KEY)));

export const currentDraft = () => current;

// It takes over from the present one, whose form is about to go.
export function nextDraft(change) {
  current = new Draft(current);
  current.keep(change);
}
