// A channel that exists: where it sends to, a test, and ways to change or remove it.

import { get, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { ifStillHere } from "../lib/place.js";
import { facts, note } from "../parts/basics.js";
import { ask, showDialog } from "../parts/dialogs.js";
import { action, toast } from "../parts/feedback.js";
import { attempt } from "../parts/refusal.js";
import { changeChannel } from "./connect.js";

export function channelButton(name, refresh) {
  const open = ({ channels }) => {
    const channel = channels.find((each) => each.name === name);
    return channel ? showChannel(channel, refresh) : refresh();
  };
  const attributes = { "data-key": name, "aria-label": `Channel ${name}` };
  return action(name, () => ifStillHere(get("channels"), open), "chip", attributes);
}

function showChannel(channel, refresh) {
  const { name, kind, destination, problem, listens } = channel;
  const result = h("div", { role: "status" });
  const send = async () => {
    await post("channels/test", { name });
    patch(result, note("good", "A test message was sent."));
  };
  const onclick = (event) => attempt(event.currentTarget, send, result);
  const instead = (open) => () => {
    dialog.close();
    open(channel, refresh);
  };
  const form = h(
    "form.stack",
    {},
    facts([
      ["Service", kind],
      ["Sends to", destination],
      ["Buttons", listens && "Its messages have buttons, and it takes their answers"],
    ]),
    problem && note("warn", problem),
    h(
      "div.buttons",
      {},
      h("button", { type: "button", onclick }, "Send a test"),
      action("Change", instead(changeChannel)),
      action("Remove", instead(confirmRemoval), "plain.risky"),
    ),
    result,
  );
  const dialog = showDialog(`Channel ${name}`, form);
}

function confirmRemoval({ name }, refresh) {
  ask({
    title: `Remove ${name}?`,
    content: h("p", {}, "It leaves config.toml, and the secrets that the panel saved leave .env."),
    verb: "Remove",
    style: "danger",
    work: async () => {
      await post("panel/channel/remove", { name });
      toast(["Removed ", name, "."]);
      await refresh();
    },
  });
}
