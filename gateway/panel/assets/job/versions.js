// Two versions of a watched text, side by side.

import { get, newestOnly } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { card, labelled, note, select } from "../parts/basics.js";
import { marked } from "../parts/marks.js";

const LISTED = 500;
// A row is several elements, and a page with very many of them is slow.
const MOST_ROWS = 1500;

export function versionsCard() {
  let job, newest;
  const [pickers, body] = [h("div.version-pickers"), h("div.stack.tight")];
  const fold = h(
    "details.fold",
    { ontoggle: compare },
    h("summary", {}, "Compare side by side"),
    h("div.stack.tight", {}, pickers, body),
  );
  const element = card("Versions", null, fold);
  element.hidden = true;
  const chosen = () => [...pickers.querySelectorAll("select")].map((each) => each.value);
  const fetchDiff = newestOnly(() => {
    const [old, later] = chosen();
    return get("crons/diff", { job_id: job.id, old, new: later });
  });

  async function compare() {
    if (!fold.open) return;
    try {
      const { diff, warnings } = await fetchDiff();
      patch(
        body,
        warnings.map((text) => note("warn", text)),
        diff ? sideBySide(diff) : h("p.muted", {}, "These versions read the same."),
      );
    } catch (error) {
      patch(body, note("bad", error.message));
    }
  }

  async function show(shown) {
    job = shown;
    if (job.has_items) return;
    const list = async (query) =>
      (await get("crons/versions", { job_id: job.id, ...query })).versions;
    const versions = await list({ limit: LISTED });
    element.hidden = versions.length < 2;
    if (element.hidden || versions[0].number === newest) return;
    if (versions.at(-1).number > 1) versions.push(...(await list({ before: 2 })));
    newest = versions[0].number;
    // What is being read stays when a new version comes.
    const picked = fold.open ? chosen().map(Number) : [versions[1].number, newest];
    const choices = versions.map(({ number, at }) => [
      number,
      `${number}: ${at.slice(0, 16).replace("T", " ")}`,
    ]);
    const picker = (name, side) =>
      labelled(name, select({ onchange: compare }, choices, picked[side]));
    pickers.replaceChildren(...["Earlier version", "Later version"].map(picker));
  }

  return { element, show };
}

// Each run of removed lines stands beside the run of added lines that follows it.
function pairs(diff) {
  const rows = [];
  let [removed, added] = [[], []];
  for (const line of [...diff.split("\n").slice(2), ""]) {
    if (line[0] === "-") removed.push(line.slice(1));
    else if (line[0] === "+") added.push(line.slice(1));
    else {
      const length = Math.max(removed.length, added.length);
      for (let i = 0; i < length; i++) rows.push({ old: removed[i], later: added[i] });
      [removed, added] = [[], []];
      if (line[0] === " ") rows.push({ same: line.slice(1) });
      else if (line && (rows.length || line[0] !== "@"))
        rows.push({ mark: line[0] === "@" ? "…" : line });
    }
  }
  return rows;
}

function sideBySide(diff) {
  const rows = pairs(diff);
  const head = ["Earlier", "Later"].map((name) => h("th", { scope: "col" }, name));
  return [
    h(
      "div.side-by-side",
      { role: "group", "aria-label": "Differences", tabindex: 0 },
      h(
        "table",
        {},
        h("thead", {}, h("tr", {}, head)),
        h("tbody", {}, rows.slice(0, MOST_ROWS).map(row)),
      ),
    ),
    rows.length > MOST_ROWS &&
      note("warn", `${rows.length - MOST_ROWS} more lines follow. \`wakegate cron diff\` has all.`),
  ];
}

function row({ old, later, same, mark }) {
  if (mark) return h("tr", {}, h("td.muted", { colspan: 2 }, mark));
  if (same !== undefined) return h("tr", {}, h("td", {}, same), h("td", {}, same));
  const cell = (text, other, tone, tag) =>
    text === undefined ? h("td") : h(`td.${tone}`, {}, marked(text, other ?? "", tag));
  return h("tr", {}, cell(old, later, "removed", "del"), cell(later, old, "added", "ins"));
}
