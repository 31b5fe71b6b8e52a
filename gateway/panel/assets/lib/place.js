// Where the reader is, and was in each view, so that Back and a reload return there.
//
// The browser cannot do this itself: a view is empty until its data has come.

import { currentPath } from "./urls.js";

history.scrollRestoration = "manual";

let key;
// Where the reader left the list of jobs.
export let lastList = { address: "#/" };

function leave() {
  if (!key) return;
  const link = document.activeElement?.closest("main a")?.getAttribute("href");
  // A page may link to one place several times.
  const nth = linksTo(link).indexOf(document.activeElement);
  sessionStorage.setItem(key, JSON.stringify({ top: scrollY, link, nth }));
}

const linksTo = (href) => [...document.querySelectorAll(`main a[href="${CSS.escape(href)}"]`)];

addEventListener("pagehide", leave);

// Gives the answer to `then`, unless the reader has gone elsewhere while it was awaited.
export async function ifStillHere(request, then) {
  const path = currentPath();
  const answer = await request;
  if (currentPath() === path) return then(answer);
}

// Call it before the old view goes. The function that it gives scrolls the new one, once drawn.
export function arrive(from) {
  leave();
  const left = new URL(from ?? location).hash || "#/";
  if (from && /^#\/(\?|$)/.test(left)) lastList = { address: left, key };
  const known = history.state?.place ?? (location.hash === lastList.address && lastList.key);
  key = known || `place ${Math.random()}`;
  history.replaceState({ place: key }, "");
  const { top = 0, link, nth } = JSON.parse(sessionStorage.getItem(key)) ?? {};
  return () => {
    if (top) scrollTo(0, top);
    linksTo(link)[nth]?.focus();
  };
}
