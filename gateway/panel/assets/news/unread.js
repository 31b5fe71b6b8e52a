// The count of unread news, in the header.

import { get } from "../lib/api.js";
import { patch } from "../lib/dom.js";
import { paced } from "../lib/pace.js";
import { number } from "../lib/words.js";

// Even a quiet tick may send a recovery. An event with no reason means that anything may be new.
export const isNews = ({ reason }) => reason !== "cron_start";

export function showUnread(count) {
  patch(document.getElementById("unread"), count > 0 && number(count));
}

// The header already says when the gateway does not answer.
export const refreshUnread = paced(() =>
  get("panel/unread").then(
    ({ unread }) => showUnread(unread),
    () => {},
  ),
);
