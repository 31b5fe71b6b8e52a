// The less common options, folded by their declared groups, with a search across all of them.

import { h, patch } from "../lib/dom.js";
import { capital } from "../lib/words.js";
import { card } from "../parts/basics.js";
import { searchBox } from "../parts/pager.js";

// A group that is not here goes by its own name.
const TITLES = {
  job: "Tags, repeats, webhook and workers",
  trigger: "After other jobs, and heartbeats",
  script: "Scripts",
  monitor: "Mail, files and search; fetching and repair",
  filter: "Formats and noise filters",
  items: "Items and conditions",
  hold: "Holding a wake",
  screen: "A cheap judge before the model",
  model: "Model, tools and budget",
  memory: "Memory and other jobs",
  delivery: "Messages and alerts",
};

export function moreOptions(options, fields) {
  const groups = [...Map.groupBy(options, (option) => option.group)].map(([name, members]) =>
    group(TITLES[name] ?? capital(name), members, fields),
  );
  const none = h("p.muted", { role: "status" });
  const search = searchBox("Find an option", "", (text) => {
    const words = text
      .toLowerCase()
      .split(/[\s_-]+/)
      .filter(Boolean);
    const found = groups.filter((each) => each.showMatches(words));
    patch(none, !found.length && "No option matches. The common ones are above.");
  });
  // Enter in the search must not save the job.
  search.onkeydown = (event) => event.key !== "Enter";
  const folds = groups.map((each) => each.element);
  return card("More options", search, h("div.groups", {}, folds), none);
}

function group(title, members, fields) {
  const count = h("span.count");
  const used = () => members.filter(({ name }) => fields.isUsed(name)).length;
  const recount = () => patch(count, used() > 0 && `${used()} set`);
  const body = h(
    "div.fields",
    {},
    members.map(({ name }) => fields.element(name)),
  );
  const summary = h("summary", {}, title, count);
  const element = h("details.fold", { open: used() > 0, oninput: recount }, summary, body);
  recount();

  function showMatches(words) {
    const matching = members.filter(({ name, label, help }) => {
      const text = `${title} ${name} ${label} ${help}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    for (const option of members) fields.element(option.name).hidden = !matching.includes(option);
    element.hidden = matching.length === 0;
    element.open = words.length > 0 || used() > 0;
    return !element.hidden;
  }

  return { element, showMatches };
}
