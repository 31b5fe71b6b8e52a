// Chooses the view that the address names, and tells it when the gateway changes.
//
// A view is {element, load(), concerns(event)}, and may have onShown(). It builds its frame once,
// and `load` fills it in.

import { formView } from "./form/view.js";
import { jobView } from "./job/view.js";
import { isReadOnly, send } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { follow } from "./lib/live.js";
import { paced } from "./lib/pace.js";
import { arrive } from "./lib/place.js";
import { refreshRelativeTimes } from "./lib/time.js";
import { isNews, refreshUnread } from "./news/unread.js";
import { newsView } from "./news/view.js";
import { overview } from "./overview/view.js";
import { announce } from "./parts/announce.js";
import { empty, sentence } from "./parts/basics.js";
import { action, whileBusy } from "./parts/feedback.js";
import { showHealth } from "./parts/health.js";
import { sharedJob, sharedJobs } from "./shared/view.js";
import { currentDraft } from "./watch/draft.js";
import { watchView } from "./watch/view.js";

const main = document.getElementById("main");
let onEvent;

function viewFor(hash) {
  const [path, query] = hash.slice(1).split("?");
  const [, section, id, verb, runId] = path.split("/");
  markSection(section === "news" ? "news" : "jobs");
  const address = new URLSearchParams(query);
  // The gateway takes a name for an id, so a link can be written by hand.
  const typed = section === "jobs" && id ? id.replace(/[+&]/g, encodeURIComponent) : "";
  const name = new URLSearchParams(`name=${typed}`).get("name");
  if (section === "news") return newsView(address);
  if (isReadOnly) return name ? sharedJob(name) : sharedJobs(address);
  if (section === "watch") return watchView();
  if (section === "new") return formView(null);
  if (!name) return overview(address);
  return verb === "edit" ? formView(name) : jobView(name, runId);
}

function markSection(name) {
  for (const link of document.querySelectorAll(".top nav a"))
    link.ariaCurrent = link.dataset.section === name ? "true" : null;
}

function navigate(from) {
  const returnToPlace = arrive(from);
  let wasShown = false;
  const view = viewFor(location.hash);
  const status = h("div.status", {}, h("p.empty.loading", {}, "Loading…"));
  const load = async () => {
    if (!status.isConnected) return;
    try {
      await view.load();
      view.element.hidden = false;
      status.replaceChildren();
      if (status.isConnected && !wasShown) {
        wasShown = true;
        view.onShown?.();
        returnToPlace();
      }
    } catch (error) {
      if (error.status === undefined) reportError(error);
      view.element.hidden ||= error.status === 404;
      status.replaceChildren(failure(error, load, view.element.hidden));
    }
  };
  const refresh = paced(load);
  onEvent = (event) => view.concerns(event) && refresh();
  view.element.hidden = true;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  main.replaceChildren(status, view.element);
  load();
}

function failure(error, retry, isWholePage) {
  if (!isWholePage) {
    const text = h("p", {}, "This page could not be refreshed. ", sentence(error.message));
    return h("div.note.warn.spread", { role: "alert" }, text, action("Try again", retry));
  }
  const isGone = error.status === 404;
  const way = isGone ? h("a.button", { href: "#/" }, "All jobs") : action("Try again", retry);
  const title = isGone ? "This job does not exist" : "This page could not be loaded";
  return h("div.card.centred", {}, empty(title, sentence(error.message)), way);
}

addEventListener("hashchange", (event) => {
  navigate(event.oldURL);
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  search.focus();
});

document.getElementById("signout").onclick = (event) =>
  whileBusy(event.currentTarget, async () => {
    await send("signout");
    currentDraft().forget();
    location.reload();
  });

navigate();
follow(showHealth, (event) => {
  onEvent(event);
  if (isReadOnly) return;
  announce(event);
  if (isNews(event)) refreshUnread();
});
setInterval(refreshRelativeTimes, 5000);
