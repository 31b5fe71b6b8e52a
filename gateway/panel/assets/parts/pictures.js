// A report's pictures, side by side. Each opens at its full size.

import { isReadOnly } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital } from "../lib/words.js";

export function pictures(list) {
  return list?.length > 0 && !isReadOnly && h("div.pictures", {}, list.map(figure));
}

function figure({ name, url }) {
  const alt = name === "now" ? "The picture" : `The picture ${name}, with the change outlined`;
  const onerror = ({ target }) => target.parentNode.replaceWith("It is no longer kept.");
  return h(
    "figure",
    {},
    h("figcaption.small.muted", {}, capital(name)),
    h("a", { href: url, target: "_blank" }, h("img", { src: url, alt, loading: "lazy", onerror })),
  );
}
