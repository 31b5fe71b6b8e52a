// Building and updating the page. Strings always become text nodes, never markup.

const HANDLERS = ["onclick", "ontoggle", "onchange"];
const DRAWN = ["svg", "path"];
const SVG = "http://www.w3.org/2000/svg";

export function h(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = DRAWN.includes(name)
    ? document.createElementNS(SVG, name)
    : document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith("on")) element[key] = value;
    else if (key === "vars")
      for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value === true) element.setAttribute(key, "");
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  element.append(...nodes(children));
  return element;
}

// Falsy children are left out, so that `condition && h(…)` reads naturally.
function nodes(children) {
  return children
    .flat(Infinity)
    .filter(Boolean)
    .map((c) => (c instanceof Node ? c : new Text(c)));
}

// Makes `parent` hold `children`, changing as little as it can, so that focus, selected text,
// scrolling and open <details> survive a refresh. Siblings are told apart by `data-key`.
export function patch(parent, ...children) {
  const unused = Map.groupBy(parent.childNodes, identity);
  const wanted = nodes(children).map((fresh) => {
    const old = unused.get(identity(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  // Moving a node would blur it, so the one with the focus stays and the others move around it.
  const focused = wanted.find((node) => node.contains(document.activeElement));
  let next = null;
  for (const node of wanted.reverse()) {
    const isPlaced = node.parentNode === parent && node.nextSibling === next;
    if (node !== focused && !isPlaced) parent.insertBefore(node, next);
    next = node;
  }
}

function identity(node) {
  return `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;
}

function update(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else if (name === "style")
      old.style.cssText = value; // The policy allows only this way.
    else old.setAttribute(name, value);
  }
  // Once it has been clicked, a checkbox no longer follows its attribute.
  if (old.type === "checkbox") old.checked = fresh.checked;
  for (const name of HANDLERS) old[name] = fresh[name];
  patch(old, [...fresh.childNodes]);
  return old;
}

export function debounced(work, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}
