// The gateway's state in the header, and a banner when the page cannot be trusted.

import { h, patch } from "../lib/dom.js";
import { gatewayUrl } from "../lib/urls.js";
import { sentence } from "./basics.js";

const LABELS = {
  healthy: "Gateway healthy",
  unhealthy: "Gateway unhealthy",
  lost: "Not connected",
  "signed-out": "Signed out",
};

let shown;

export function showHealth(state) {
  if (state === shown) return;
  shown = state;
  const banner = document.getElementById("banner");
  document.body.dataset.health = state;
  patch(document.getElementById("health"), LABELS[state]);
  patch(banner, advice(state));
  banner.hidden = state === "healthy";
}

function advice(state) {
  if (state === "lost") {
    return "The gateway is not answering, so this page is stale. Reconnecting…";
  }
  if (state === "unhealthy") {
    return sentence(
      "The gateway is not healthy, and jobs may not fire. `wakegate cron status` says why.",
    );
  }
  // Another tab, so that a form that is half filled in here survives.
  const link = h("a", { href: gatewayUrl("."), target: "_blank" }, "Sign in again");
  return state === "signed-out" && ["You are signed out, so this page is stale. ", link];
}
