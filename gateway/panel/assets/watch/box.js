// The box that starts a watch: an address, and what to hear about.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { labelled } from "../parts/basics.js";
import { attempt } from "../parts/refusal.js";
import { isSameList, movedTo } from "./carry.js";
import { currentDraft, nextDraft } from "./draft.js";

// `onFound` is called once the draft has the source. `look` takes another address.
export function watchBox(onFound, onTyped) {
  const draft = currentDraft();
  const exact = { inputmode: "url", autocapitalize: "off", spellcheck: "false" };
  const placeholder = "https://, or nothing to search the web";
  const url = h("input", { ...exact, name: "url", placeholder, value: draft.url });
  const wish = h("input", {
    name: "wish",
    placeholder: "Tell me about each new story",
    value: draft.wish,
  });
  const [button, problem] = [h("button.primary", {}, "Look at it"), h("div.whole")];
  const typed = () => ({ url: url.value.trim(), wish: wish.value.trim() });

  function keepTyped() {
    currentDraft().keep(typed());
    onTyped?.();
  }

  async function fetchSource() {
    const source = await post("panel/watch/look", typed());
    if (!element.isConnected) return;
    const before = currentDraft();
    // A list that the user picked stays picked, as long as the address has it.
    const picked = before.isPicked && before.source.url === source.url && before.list;
    if (picked?.is_pointed) source.lists.unshift(picked);
    const list = picked && source.lists.find((each) => isSameList(each, picked));
    const isNewWish = before.source?.wish !== source.wish;
    const moved = movedTo(before, list || source.lists[0], { isNewWish });
    nextDraft({ source, isPicked: Boolean(list), ...moved });
    await onFound();
  }

  function look(address = url.value) {
    url.value = address;
    keepTyped();
    return attempt(button, fetchSource, problem);
  }

  function onsubmit(event) {
    event.preventDefault();
    look();
  }

  const element = h(
    "form.watch-box",
    { onsubmit, oninput: keepTyped },
    labelled("Address of a page, a feed or an API", url),
    labelled("What you want to hear about", wish),
    button,
    problem,
  );
  return { element, look };
}
