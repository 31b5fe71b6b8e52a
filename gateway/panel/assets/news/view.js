// What happened, across all jobs, newest first.

import { lessButton } from "../items/less.js";
import { get, isReadOnly, newestOnly, post } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { moment, setClock } from "../lib/time.js";
import { runUrl, showInAddress } from "../lib/urls.js";
import { capital } from "../lib/words.js";
import { empty, jobLink } from "../parts/basics.js";
import { action, toastError } from "../parts/feedback.js";
import { searchBox, segments, showTopOf, tagFilter } from "../parts/pager.js";
import { pictures } from "../parts/pictures.js";
import { notice, reply } from "../parts/texts.js";
import { feedDialog } from "./feed.js";
import { isNews, showUnread } from "./unread.js";

const FILTERS = ["q", "job_id", "tag", "show", "before"];
const TONES = { report: "ok", alert: "failed", recovery: "silent" };

const isNarrowed = ({ show, ...rest }) =>
  !["", "unread"].includes(show) || Object.values(rest).some(Boolean);

export function newsView(address) {
  // By id and not by page number, so that what arrives meanwhile moves nothing.
  const query = Object.fromEntries(FILTERS.map((key) => [key, address.get(key) ?? ""]));
  const fetchPage = newestOnly(() => get("panel/news", query));
  const filter = h("div.segments", { role: "group", "aria-label": "Show" });
  const [buttons, tags, list] = [h("div.buttons"), h("div.tag-filter"), h("div")];
  const search = searchBox("Search the news", query.q, (q) => go({ q, before: "" }));

  const feed = feedDialog(load);

  function go(change) {
    showInAddress("#/news", Object.assign(query, change));
    return load().catch(toastError);
  }

  async function mark(fields) {
    await post("panel/news/mark", fields);
    showUnread();
    await load();
  }

  async function load() {
    const data = await fetchPage();
    if (!list.isConnected) return;
    document.title = "News · wakegate";
    setClock(data.now);
    if (!isReadOnly) drawControls(data);
    patch(
      tags,
      tagFilter(data.tags, query.tag, (tag) => go({ tag, before: "" })),
    );
    const rows = data.messages.map((message) => row(message, mark));
    const all = () => go({ job_id: "", before: "" });
    patch(
      list,
      query.job_id && h("p.small.muted.scope", {}, "Of one job.", action("Show all", all, "plain")),
      rows.length ? h("ul.news", {}, rows) : nothing(data.newest, query),
      foot(data),
    );
  }

  function drawControls(data) {
    const choices = [
      ["", "All"],
      ["unread", "Unread", data.unread],
      ["reports", "Reports"],
      ["alerts", "Alerts"],
    ];
    patch(
      filter,
      segments(choices, query.show, (show) => go({ show, before: "" })),
    );
    patch(buttons, markButton(data), action("Feed", feed.open));
    feed.show(data.feed);
  }

  function markButton({ messages, newest, unread }) {
    const ids = messages.filter((each) => !each.is_read).map((each) => each.id);
    const [label, fields, count] = isNarrowed(query)
      ? ["Mark these read", { ids }, ids.length]
      : ["Mark all read", { ids: [newest], and_older: true }, unread];
    return action(label, () => mark(fields), "", { "aria-disabled": !count && "true" });
  }

  function foot({ messages, newer, has_more: hasMore }) {
    const turn = (label, before) => action(label, () => go({ before }).then(() => showTopOf(list)));
    const turns = [
      query.before && newer && turn("Newest", ""),
      query.before && turn("Newer", newer ?? ""),
      hasMore && turn("Older", messages.at(-1).id),
    ];
    return turns.some(Boolean) && h("footer.card-foot", {}, h("div.buttons", {}, turns));
  }

  const element = h(
    "div.narrow.stack",
    {},
    h("div.spread", {}, h("h1", {}, "News"), buttons),
    h(
      "section.card.flush",
      { "aria-label": "Reports and alerts" },
      h("header.card-head", {}, filter, tags, search),
      list,
    ),
  );
  return { element, load, concerns: isNews };
}

function row(message, mark) {
  const { id, kind, is_read: isRead = true } = message;
  const toggle = () => mark({ ids: [id], is_read: !isRead });
  const run =
    message.job_id &&
    message.run_id &&
    h(
      "a.button.plain",
      {
        href: runUrl(message.job_id, message.run_id),
        onclick: () => void mark({ ids: [id] }).catch(toastError),
      },
      "Open the run",
    );
  const less =
    kind === "report" &&
    message.has_items &&
    message.run_id &&
    lessButton({ job_id: message.job_id, run_id: message.run_id });
  const read = action(isRead ? "Mark unread" : "Mark read", toggle, "plain");
  const head = h(
    "header",
    {},
    !isRead && h("span.unread-mark", { role: "img", "aria-label": "Unread" }),
    h("h2", {}, jobLink(message)),
    h(`span.badge.${TONES[kind] ?? "held"}`, {}, capital(kind)),
    h("span.small.muted", {}, moment(message.at, message.timezone)),
    !isReadOnly && h("div.buttons", {}, less, run, read),
  );
  const text = kind === "report" || message.by_model ? reply(message) : notice(message.reply);
  const shown = pictures(message.pictures);
  return h(`li.message.${isRead ? "" : "unread"}`, { "data-key": id }, head, text, shown);
}

function nothing(hasAny, { q, show }) {
  if (q) return empty("Nothing matches", "Search looks at each message and its job's name.");
  if (!hasAny) return empty("No news yet", "What the jobs have to tell will be here.");
  return empty(show === "unread" ? "Nothing is unread" : `No ${show || "news"} here`);
}
