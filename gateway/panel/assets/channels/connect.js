// Connecting a channel, or changing one. It is saved only once a test message has gone through.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { labelled, select } from "../parts/basics.js";
import { ask } from "../parts/dialogs.js";
import { toast } from "../parts/feedback.js";

const SECURITY = [
  ["starttls", "STARTTLS (port 587)"],
  ["ssl", "TLS (port 465)"],
  ["insecure", "None (port 25)"],
];

const plain = (name, placeholder) =>
  h("input", { name, placeholder, autocapitalize: "off", spellcheck: "false" });
const secret = (name) => h("input", { name, type: "password", autocomplete: "new-password" });
const address = (label, placeholder, help) => labelled(label, plain("url", placeholder), help);

// For each kind: its title, a name to offer, and its fields.
const KINDS = {
  ntfy: [
    "ntfy (phone notifications)",
    "phone",
    () => [
      address(
        "Topic URL",
        "https://ntfy.sh/a-long-random-topic",
        "Subscribe to the same topic in the ntfy app. Whoever guesses it can read it.",
      ),
      labelled("Access token", secret("token"), "Only for a protected topic"),
    ],
  ],
  email: [
    "Email",
    "mail",
    () => [
      labelled("Send to", plain("to", "me@example.org")),
      labelled("SMTP server", plain("server", "smtp.example.org"), "Add :PORT for another port"),
      labelled("Encryption", select({ name: "security" }, SECURITY)),
      labelled("User name", plain("user")),
      labelled("Password", secret("password")),
      labelled("Send from", plain("sender"), "If it is not the user name"),
    ],
  ],
  telegram: [
    "Telegram",
    "telegram",
    () => [
      labelled("Bot token", secret("token"), "From @BotFather"),
      labelled("Chat id", plain("chat_id", "123456789"), "Send your bot a message first."),
    ],
  ],
  slack: [
    "Slack",
    "slack",
    () =>
      address(
        "Webhook URL",
        "https://hooks.slack.com/services/…",
        "In your Slack app, under Incoming Webhooks",
      ),
  ],
  discord: [
    "Discord",
    "discord",
    () =>
      address(
        "Webhook URL",
        "https://discord.com/api/webhooks/…",
        "In the channel's settings, under Integrations",
      ),
  ],
  webhook: [
    "A webhook",
    "hook",
    () => address("Webhook URL", "https://", "Each message is one POST of JSON."),
  ],
  apprise: [
    "Another service, through Apprise",
    "other",
    () => address("Apprise URL", "pover://user@token"),
  ],
};

// `onConnected` gets the channel's name. `home` is what the gateway says for the form.
export function connectChannel(home, onConnected) {
  const name = plain("name");
  const isFirst = home.deliver === "local";
  const asDefault = h("input", { type: "checkbox", name: "as_default", checked: isFirst });
  const content = [
    serviceFields("ntfy", (usualName) => (name.defaultValue = usualName)),
    labelled("Channel name", name),
    h("label.inline", {}, asDefault, "Send new jobs' reports here"),
  ];
  askToSave("Connect a channel", content, {}, onConnected);
}

const serviceOf = ({ kind, destination }) => (destination.startsWith("mailto") ? "email" : kind);
export const serviceName = (channel) => KINDS[serviceOf(channel)][0];

export function changeChannel(channel, onChanged) {
  const { name } = channel;
  const content = [
    h("p", {}, "Fill it in anew. Its jobs go on using it."),
    serviceFields(serviceOf(channel)),
  ];
  askToSave(`Change ${name}`, content, { name, replace: true }, onChanged);
}

// A choice of service, and that service's fields. `onChosen` gets the usual name of its channel.
function serviceFields(chosen, onChosen) {
  const fields = h("div.stack");
  const kinds = Object.entries(KINDS).map(([value, [title]]) => [value, title]);
  const kind = select({ name: "kind", onchange: showFields }, kinds, chosen);

  function showFields() {
    const [, usualName, make] = KINDS[kind.value];
    fields.replaceChildren(...[make()].flat());
    onChosen?.(usualName);
  }

  showFields();
  return [labelled("Service", kind), fields];
}

function askToSave(title, content, fixed, onSaved) {
  const check = (given, signal) => post("panel/channel/test", { ...given, ...fixed }, signal);

  async function work(given) {
    const { channel } = await post("panel/channel", { ...given, ...fixed });
    toast(`Saved ${channel}. A test message was sent to it.`);
    await onSaved(channel);
  }

  const help = "Addresses and secrets are kept in the gateway's .env, and are not shown again.";
  const verb = "Send a test and save";
  ask({ title, content: [content, h("p.help", {}, help)], verb, check, work });
}
