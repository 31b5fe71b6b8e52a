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
  pending: "the condition has not held long enough yet",
  same_key: "the same condition still holds",
  nothing_new: "nothing new to collect",
  backoff: "waiting to try again",
  cancelled: "its run was cancelled",
  budget: "over budget",
  cooldown: "cooling down",
  outside_hours: "outside active hours",
  settling: "waiting for the source to settle",
  screened_out: "the judge hid it",
  heartbeat_quiet: "the heartbeat is on time",
  snoozed: "snoozed",
  approval: "waiting for your approval",
  overlap: "the previous run was still going",
  missed: "its time was missed",
};

export const outcomeName = (outcome) => (outcome ? (OUTCOMES[outcome] ?? outcome) : "Running");
export const reasonText = (reason) => REASONS[reason] ?? reason?.replaceAll("_", " ");
export const number = (value) => value.toLocaleString("en-US");
export const plural = (noun) => noun + (noun.endsWith("ch") ? "es" : "s");
export const counted = (count, noun) => `${number(count)} ${count === 1 ? noun : plural(noun)}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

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
  const [more, leaders] = [
    [job.monitor_url].flat().length - 1,
    new Set([...job.after, ...job.after_failure]).size,
  ];
  const source = job.source?.replace(/^https?:\/\//, "");
  const gates = [
    leaders && `after ${counted(leaders, "job")}`,
    job.heartbeat_status && `expects a ping ${job.heartbeat_status.expects}`,
    job.collect_from.length && `digest of ${counted(job.collect_from.length, "job")}`,
    job.collect_tag.length && `digest of ${job.collect_tag.join(", ")}`,
    source && `watches ${source}${more ? ` and ${number(more)} more` : ""}`,
    job.script,
  ].filter(Boolean);
  return gates.join(", then ") || (job.hook_secret_env ? "webhook" : "no gate");
}
