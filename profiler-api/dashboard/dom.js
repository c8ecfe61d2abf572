// Builds elements. Text only ever becomes a text node, so nothing from a node or a user is markup.

const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit", "onpointermove", "onpointerleave"];

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** The fields that someone has changed since the address last took their values. */
let edited = new WeakSet();
addEventListener("input", (event) => edited.add(event.target), { capture: true });
addEventListener("navigate", () => {
  edited = new WeakSet();
});

function update(element, wanted) {
  if (element.nodeType === Node.TEXT_NODE) {
    if (element.data !== wanted.data) element.data = wanted.data;
    return;
  }
  // What someone has typed or chosen stands until the page itself gives another value, and they have stopped.
  const value = wanted.getAttribute("value");
  const hasNewValue = element.getAttribute("value") !== value && !edited.has(element);
  // These attributes stay, since they show that someone has resized a box or opened its details, or that focus has
  // moved here.
  for (const { name } of [...element.attributes])
    if (!wanted.hasAttribute(name) && !["style", "open", "tabindex"].includes(name)) element.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  for (const name of HANDLERS) element[name] = wanted[name];
  if (!element.matches("textarea")) updateChildren(element, [...wanted.childNodes]);
  if (hasNewValue && element.matches("input, select, textarea")) element.value = value ?? "";
}

function updateChildren(parent, wanted) {
  const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const existing = Map.groupBy(parent.childNodes, identity);
  const children = wanted.map((child) => {
    const same = existing.get(identity(child))?.shift();
    if (same) update(same, child);
    return same ?? child;
  });
  for (const unwanted of [...existing.values()].flat()) unwanted.remove();
  children.forEach((child, index) => {
    if (parent.childNodes[index] !== child) parent.insertBefore(child, parent.childNodes[index] ?? null);
  });
}

/**
 * Makes the children look like those given, and keeps the elements that are there already. So focus,
 * selected text and scrolling survive. An element with a `data-key` follows its key when the order changes.
 */
export function fill(parent, ...children) {
  const [focused, around] = [document.activeElement, []];
  for (let element = focused; parent.contains(element); element = element.parentElement) around.push(element);
  updateChildren(parent, [...h("div", {}, children).childNodes]);
  // If the focused element has gone, the nearest one that held it takes the focus.
  const heir = around.find((element) => element.isConnected);
  if (!heir || heir === document.activeElement) return;
  if (heir !== focused && heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}
