// An empty home's first steps, and the line about channels that stays afterwards.

import { connectChannel } from "../channels/connect.js";
import { channelButton } from "../channels/manage.js";
import { get } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { ifStillHere } from "../lib/place.js";
import { card, sentence } from "../parts/basics.js";
import { action } from "../parts/feedback.js";
import { watchBox } from "../watch/box.js";

const ABOUT =
  "A job looks at a page or runs a script on a schedule, and tells you only when something " +
  "happened. Jobs made with `wakegate cron create` appear here too.";
const NO_CHANNEL = "No channel yet, so reports stay in this panel.";

const connectButton = (refresh) =>
  action("Connect a channel", () =>
    ifStillHere(get("panel/form"), (home) => connectChannel(home, refresh)),
  );

// It is built once, because it is typed in.
export function welcome(refresh) {
  const box = watchBox(() => (location.hash = "#/watch"));
  const channel = h("div");
  const other = h(
    "p.small.muted",
    {},
    "For a script or a reminder: ",
    h("a", { href: "#/new" }, "create the first job"),
    " with the full form.",
  );
  const element = h(
    "div.narrow.stack.welcome",
    { hidden: true },
    h("div", {}, h("h2", {}, "No jobs yet"), h("p.muted", {}, sentence(ABOUT))),
    card("1. Watch something", null, h("div.stack", {}, box.element, other)),
    card("2. Choose where to hear of it", null, channel),
  );

  function show(channels) {
    const none = "Your phone, email or a chat. Until then, reports are on the News page.";
    patch(channel, channelLine(channels, refresh, none));
  }

  return { element, show };
}

export function channelLine(channels, refresh, none = NO_CHANNEL) {
  return h(
    "div.buttons",
    {},
    h("p.muted", {}, channels.length ? "Channels:" : none),
    channels.map((name) => channelButton(name, refresh)),
    connectButton(refresh),
  );
}
