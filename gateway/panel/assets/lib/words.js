// The API's codes and numbers, in words.

const OUTCOMES = {
  ok: "Reported",
  silent: "Silent",
  no_change: "No change",
  held: "Held",
  failed: "Failed",
  skipped: "Skipped",
  cancelled: "Cancelled",
  interrupted: "Interrupted",
};
const REASONS = {
  wake_gate: "the script said not to wake",
  empty_output: "the script printed nothing",
  silent_marker: "the model had nothing to report",
  first_run: "the first look was only recorded",
  same_key: "the same condition still holds",
  nothing_new: "nothing new to collect",
  backoff: "waiting to try again",
  budget: "over budget",
  cooldown: "cooling down",
  outside_hours: "outside active hours",
  settling: "waiting for the source to settle",
  snoozed: "snoozed",
  approval: "waiting for your approval",
  overlap: "the previous run was still going",
  missed: "its time was missed",
};
const ACRONYMS = /\b(url|css|json|usd)\b/g;
const FIELDS = {
  tz: "Time zone",
  arg: "Arguments",
  env: "Environment",
  script: "Gate script",
  deliver: "Deliver to",
  skill: "Skills",
  if: "Screen if",
  paused: "Start paused",
};

export const outcomeName = (outcome) => (outcome ? (OUTCOMES[outcome] ?? outcome) : "Running");
export const reasonText = (reason) => REASONS[reason] ?? reason?.replaceAll("_", " ");
export const number = (value) => value.toLocaleString("en-US");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function fieldName(name) {
  const words = name.replaceAll("_", " ").replace(ACRONYMS, (word) => word.toUpperCase());
  return FIELDS[name] ?? capital(words);
}

// The gateway names an option by its flag. A command, which is in backticks, stays as it is.
export function withLabels(text) {
  return text.replace(/`[^`\n]*`|(?<![^\s(])--([a-z][a-z-]*)/g, (whole, flag) =>
    flag ? `“${fieldName(flag.replaceAll("-", "_"))}”` : whole,
  );
}

export function dollars(amount) {
  if (amount == null) return "unknown";
  const digits = amount > 0 && amount < 0.1 ? 4 : 2;
  const exactly = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return `$${amount.toLocaleString("en-US", exactly)}`;
}

// From {ok: 2, silent: 28} to "28 silent, 2 reported".
export function tally(counts) {
  const pairs = Object.entries(counts).sort((a, b) => b[1] - a[1]);
  return pairs
    .map(([key, count]) => `${number(count)} ${outcomeName(key).toLowerCase()}`)
    .join(", ");
}

export function gateText(job) {
  const page = job.monitor_url?.replace(/^https?:\/\//, "");
  const gates = [
    job.collect_from.length && `digest of ${counted(job.collect_from.length, "job")}`,
    (page ?? job.monitor_script) && `watches ${page ?? job.monitor_script}`,
    job.script,
  ].filter(Boolean);
  return gates.join(", then ") || (job.hook_secret_env ? "webhook" : "no gate");
}
