// The page itself, to point at. Its frame runs no scripts, so this side listens for it.

import { get, newestOnly, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { gatewayUrl } from "../lib/urls.js";
import { counted } from "../lib/words.js";
import { note } from "../parts/basics.js";
import { folded } from "../parts/texts.js";

const HOW =
  "Click one of the things to watch, or move with the arrow keys and press Enter. The page is shown without its styles and pictures.";
const STEPS = {
  ArrowDown: 1,
  ArrowRight: 1,
  ArrowUp: -1,
  ArrowLeft: -1,
  PageDown: 20,
  PageUp: -20,
};

// `onPoint` gets the ways to watch the part: with its siblings, and alone.
export function pointer(draft, onPoint) {
  const frame = h("iframe.page", {
    title: "The watched page",
    sandbox: "allow-same-origin",
    hidden: true,
    onload: () => copy && listen(),
  });
  const status = h("div", { role: "status" });
  const element = folded(
    "Or point at a part of the page",
    h("div.stack.tight", {}, h("p.help", {}, HOW), frame, status),
  );
  const all = (selector) => [...(frame.contentDocument?.querySelectorAll(selector) ?? [])];
  // The copy of the page that the frame shows, and so that its parts' numbers are of.
  let copy, asked, markedBy;

  element.ontoggle = () => {
    if (!element.open || copy) return;
    copy = draft.source.sample_id;
    frame.src = gatewayUrl(`watched-page?sample_id=${copy}`);
  };

  const fetchParts = newestOnly((selector) =>
    selector ? get("panel/watch/parts", { sample_id: copy, selector }).catch(() => ({})) : {},
  );

  async function point(part) {
    if (!(asked = part)) return;
    const { wish, address } = draft.source;
    try {
      const { lists } = await post("panel/watch/point", {
        address,
        wish,
        sample_id: copy,
        element: part.dataset.n,
      });
      if (asked !== part) return;
      const [list] = lists;
      const { monitor_css: selector } = list.reading;
      const fit = [h("code", {}, selector), ` fits ${counted(list.count, "part")} of the page.`];
      patch(status, h("p", {}, selector ? fit : "That is the product's price."));
      onPoint(lists);
    } catch (error) {
      if (asked === part) patch(status, note("bad", error.message));
    }
  }

  function listen() {
    const hasText = (part) => [...part.childNodes].some((node) => node.data?.trim());
    const parts = all("[data-n]").filter(hasText);
    let at = -1;
    frame.contentDocument.addEventListener("click", (event) =>
      point(event.target.closest("[data-n]")),
    );
    frame.contentDocument.addEventListener("keydown", (event) => {
      if (event.key === "Enter") point(parts[at]);
      if (!(event.key in STEPS) || !parts.length) return;
      event.preventDefault();
      parts[at]?.classList.remove("pointed");
      at = Math.min(Math.max(at + STEPS[event.key], 0), parts.length - 1);
      parts[at].classList.add("pointed");
      parts[at].scrollIntoView({ block: "nearest" });
      patch(status, h("p.cut", {}, parts[at].textContent.slice(0, 200)));
    });
    // Only now, so that no click on it goes unheard.
    frame.hidden = false;
    markedBy = null;
    mark();
  }

  async function mark() {
    if (!copy || markedBy === (markedBy = draft.options.monitor_css)) return;
    const marked = new Set((await fetchParts(markedBy)).elements);
    for (const part of all("[data-n]"))
      part.classList.toggle("chosen", marked.has(Number(part.dataset.n)));
  }

  return { element, mark };
}
