// The count of unread news, in the header.

import { get, newestOnly } from "../lib/api.js";
import { patch } from "../lib/dom.js";
import { paced } from "../lib/pace.js";
import { number } from "../lib/words.js";

// Even a quiet tick may send a recovery. An event with no reason means that anything may be new.
export const isNews = ({ reason }) => reason !== "cron_start";

const fetchUnread = newestOnly(() => get("panel/unread"));

// The header already says when the gateway does not answer.
export const showUnread = () =>
  fetchUnread().then(
    ({ unread }) => patch(document.getElementById("unread"), unread > 0 && number(unread)),
    () => {},
  );

export const refreshUnread = paced(showUnread);
