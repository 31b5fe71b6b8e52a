// A channel that exists: where it sends to, a test, and ways to change or remove it.

import { get, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { ifStillHere } from "../lib/place.js";
import { facts, labelled, note, select } from "../parts/basics.js";
import { ask, showDialog } from "../parts/dialogs.js";
import { action, toast } from "../parts/feedback.js";
import { attempt } from "../parts/refusal.js";
import { changeChannel, serviceName } from "./connect.js";

export function channelButton(name, refresh) {
  const open = ({ channels }) => {
    const channel = channels.find((each) => each.name === name);
    return channel ? showChannel(channel, refresh) : refresh();
  };
  const attributes = { "data-key": name, "aria-label": `Channel ${name}` };
  return action(name, () => ifStillHere(get("channels"), open), "chip", attributes);
}

function showChannel(channel, refresh) {
  const { name, destination, problem, listens } = channel;
  const result = h("div", { role: "status" });
  const send = async () => {
    await post("channels/test", { name });
    patch(result, note("good", "A test message was sent."));
  };
  const onclick = (event) => attempt(event.currentTarget, send, result);
  const instead = (open) => () => {
    dialog.close();
    return open(channel, refresh);
  };
  const form = h(
    "form.stack",
    {},
    facts([
      ["Service", serviceName(channel)],
      ["Sends to", destination],
      ["Buttons", listens && "Its messages have buttons, and it takes their answers"],
    ]),
    problem && note("warn", problem),
    h(
      "div.buttons",
      {},
      h("button", { type: "button", onclick }, "Send a test"),
      action("Change", instead(changeChannel)),
      action("Remove", instead(remove), "plain.risky"),
    ),
    result,
  );
  const dialog = showDialog(`Channel ${name}`, form);
}

function remove({ name }, refresh) {
  const asking = get("panel/channel/uses", { name });
  return ifStillHere(asking, (found) => confirmRemoval(name, found, refresh));
}

function confirmRemoval(name, { obstacle, uses, others }, refresh) {
  if (obstacle) return showDialog(`${name} cannot be removed`, note("warn", obstacle));
  const heirs = [...others.map((other) => [other, other]), ["local", "No channel: only News"]];
  ask({
    title: `Remove ${name}?`,
    content: [
      h("p", {}, "It leaves config.toml, and the secrets that the panel saved leave .env."),
      uses.length > 0 && [
        note("warn", `It takes ${new Intl.ListFormat("en").format(uses)}.`),
        labelled("Send those to", select({ name: "move_to" }, heirs)),
      ],
    ],
    verb: "Remove",
    style: "danger",
    work: async (fields) => {
      await post("panel/channel/remove", { name, ...fields });
      toast(["Removed ", name, "."]);
      await refresh();
    },
  });
}
