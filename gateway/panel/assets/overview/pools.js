// The pools that jobs run on. Their workers are asked apart, so the page never waits for them.

import { get } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { counted } from "../lib/words.js";
import { card, facts, sentence } from "../parts/basics.js";

const ASK_EVERY = 30_000;

export function poolsCard() {
  const element = h("div", { hidden: true });
  let known, timer;

  async function ask() {
    clearTimeout(timer);
    if (!element.isConnected) return;
    timer = setTimeout(ask, ASK_EVERY);
    if (document.hidden) return;
    // The header's banner tells of a gateway that does not answer.
    const answer = await get("workers").catch(() => null);
    if (answer) patch(element, card("Workers", null, facts(answer.pools.map(row))));
  }

  function show(names) {
    element.hidden = names.length === 0;
    if (String(names) === known) return;
    known = String(names);
    if (names.length) ask();
    else clearTimeout(timer);
  }

  return { element, show };
}

function row({ name, jobs, workers, problem }) {
  const lines = workers.map((each) =>
    h("p", {}, each.problem ? trouble(each.problem) : `${each.name}, ${counted(each.tasks, "task")}`),
  );
  return [`${name} (${counted(jobs, "job")})`, lines.length ? lines : trouble(problem)];
}

const trouble = (text) => [h("span.tag.bad", {}, "problem"), " ", sentence(text)];
