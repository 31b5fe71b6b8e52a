// The jobs that are ticked, and what can be done to them all.
//
// A request names each job, so one that has joined a tag or a search meanwhile is not touched.

import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ifStillHere } from "../lib/place.js";
import { counted, number } from "../lib/words.js";
import { labelled, note } from "../parts/basics.js";
import { ask } from "../parts/dialogs.js";
import { action, toast, toastWarnings } from "../parts/feedback.js";
import { fewFirst } from "../parts/texts.js";

const MOST_NAMED = 10;

// `query` is the list's filter. `draw` takes a function that draws the list with `bar` and `box`.
export function selection(query, refresh) {
  // From id to name.
  const names = new Map();
  let redraw;

  function set(pairs, isChosen) {
    for (const [id, name] of pairs) isChosen ? names.set(id, name) : names.delete(id);
    redraw();
  }

  function checkbox(label, jobs) {
    const pairs = jobs.map((job) => [job.id, job.name]);
    const checked = jobs.every((job) => names.has(job.id));
    const onchange = (event) => set(pairs, event.target.checked);
    return h(
      "label.pick",
      {},
      h("input", { type: "checkbox", "aria-label": label, checked, onchange }),
    );
  }

  async function chooseAll() {
    const asked = JSON.stringify(query);
    const found = await get("panel/selection", query);
    if (JSON.stringify(query) === asked) set(found.names, true);
  }

  function confirm(verb, path, done, content, style) {
    const [ids, jobs] = [[...names.keys()], counted(names.size, "job")];
    const rest = ids.length > MOST_NAMED && ` and ${number(ids.length - MOST_NAMED)} more`;
    const which = h("p", {}, [...names.values()].slice(0, MOST_NAMED).join(", "), rest);

    async function work(fields) {
      const given = Object.entries(fields).filter(([, value]) => value.trim());
      const body = { job_ids: ids, ...Object.fromEntries(given) };
      const { warnings } = await post(`crons/${path}`, body);
      toast(`${done} ${jobs}.`);
      // A deletion's warnings were in its question.
      if (path !== "delete") toastWarnings({ warnings });
      set([...names], false);
      await refresh();
    }

    ask({ title: `${verb} ${jobs}?`, content: [which, content], verb, style, work });
  }

  function remove() {
    const trial = post("crons/delete", { job_ids: [...names.keys()], dry_run: true });
    const asked = [...names.keys()].join();
    return ifStillHere(trial, ({ warnings }) => {
      if ([...names.keys()].join() !== asked) return;
      const loss = h("p", {}, "They go for good, with their runs, news and output files.");
      const notes = warnings.map((text) => note("warn", text));
      confirm(
        "Delete",
        "delete",
        "Deleted",
        [loss, fewFirst(notes.map((each) => h("li", {}, each)))],
        "danger",
      );
    });
  }

  function retag() {
    const field = (label, name) => labelled(label, h("input", { name, placeholder: "a, b" }));
    const fields = [field("Add tags", "add_tag"), field("Remove tags", "remove_tag")];
    confirm("Tag", "update", "Edited", fields);
  }

  function bar({ jobs, total }) {
    const buttons = [
      names.size < total && action(`Select all ${number(total)}`, chooseAll, "plain"),
      action("Run", () => confirm("Run", "run", "Asked for a run of")),
      action("Pause", () => confirm("Pause", "pause", "Paused")),
      action("Resume", () => confirm("Resume", "resume", "Resumed")),
      action("Tag", retag),
      action("Delete", remove, "plain.risky"),
      action("Clear", () => set([...names], false), "plain"),
    ];
    const count = names.size ? `${number(names.size)} selected` : "Select";
    return (
      jobs.length > 0 &&
      h(
        "div.selection.buttons",
        { role: "group", "aria-label": "Selection" },
        checkbox("Select this page", jobs),
        h("span.small.muted", { role: "status" }, count),
        names.size > 0 && buttons,
      )
    );
  }

  return {
    bar,
    box: (job) => checkbox(`Select ${job.name}`, [job]),
    clear: () => names.clear(),
    draw: (work) => (redraw = work)(),
  };
}
