// Two versions of a value, with what differs marked.

import { h } from "../lib/dom.js";

const AROUND = 8;

// Marks the words that are in no pair of neighbours which the other side has too. With `isBrief`,
// only a few of the others are left around them.
export function marked(text, other, tag, isBrief = false) {
  const [own, others] = [text, other].map((each) => each.match(/\S+\s*|\s+/g) ?? []);
  const pairAt = (words, i) => `${words[i - 1]?.trim() ?? ""} ${words[i]?.trim() ?? ""}`;
  // The ends that both share are set aside, since a long text says many things twice.
  const most = Math.min(own.length, others.length);
  let [head, tail] = [0, 0];
  while (head < most && own[head] === others[head]) head++;
  while (head + tail < most && own.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const middle = [...others.keys(), others.length].slice(head, others.length + 1 - tail);
  const known = new Set(middle.map((i) => pairAt(others, i)));
  const isSeam = (at) => at >= head && at <= own.length - tail && !known.has(pairAt(own, at));
  const runs = [];
  own.forEach((word, i) => {
    const seams = [i, i + 1].filter(isSeam).length;
    if (runs.at(-1)?.isNew !== (seams === 2)) runs.push({ isNew: seams === 2, words: [] });
    runs.at(-1).words.push({ word, isSeam: seams > 0 });
  });
  return runs.map(({ isNew, words }) => {
    const texts = isBrief && !isNew ? nearSeams(words) : words.map(({ word }) => word);
    return isNew ? h(tag, {}, texts.join("")) : texts.join("");
  });
}

// A seam is where words were put in or taken out.
function nearSeams(words) {
  const isNear = words.map((_, i) =>
    words.slice(Math.max(i - AROUND, 0), i + AROUND + 1).some((each) => each.isSeam),
  );
  return words.map(({ word }, i) => (isNear[i] ? word : i && !isNear[i - 1] ? "" : "… "));
}
