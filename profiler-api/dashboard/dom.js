// Builds elements. Text only ever becomes a text node, so nothing from a node or a user is markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces the children, and keeps the keyboard's place and each table's scroll. */
export function fill(parent, ...children) {
  const focusable = () => [...parent.querySelectorAll("a, button")];
  const place = parent.contains(document.activeElement) ? focusable().indexOf(document.activeElement) : -1;
  const scrolls = [...parent.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  parent.replaceChildren(...present(children));
  if (place >= 0) focusable()[place]?.focus({ preventScroll: true });
  parent.querySelectorAll(".scroll").forEach((box, index) => {
    if (scrolls[index]) box.scrollLeft = scrolls[index];
  });
}

export const stack = () => h("div", { class: "stack" });
export const faint = (...text) => h("span", { class: "faint" }, text);
export const note = (...text) => h("p", { class: "faint" }, text);
export const columns = (...cards) => h("div", { class: "columns" }, cards);
export const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), content);
export const nodeLink = (name) => h("a", { href: `/nodes/${encodeURIComponent(name)}` }, name);

/** Each total is a title, a figure, a line beneath it, and a class for the figure. */
export function totals(...all) {
  const one = ([title, figure, detail, kind]) =>
    h("div", { class: "card" }, faint(title), h("b", { class: kind }, figure), faint(detail));
  return h("div", { class: "totals" }, all.filter(Boolean).map(one));
}

/** Each column has a `title` and a `cell` function, and may have a `kind` and an aria `sort`. */
export function table(allColumns, rows) {
  const heading = ({ title, kind, sort }) => h("th", { class: kind, scope: "col", "aria-sort": sort }, title);
  const line = (row) =>
    h(
      "tr",
      {},
      allColumns.map(({ cell, kind }) => h("td", { class: kind }, cell(row) ?? "–")),
    );
  const head = h("thead", {}, h("tr", {}, allColumns.map(heading)));
  return h("div", { class: "scroll" }, h("table", {}, head, h("tbody", {}, rows.map(line))));
}

/** A labelled menu of [value, text] pairs. */
export function menu(label, options, value, onchange) {
  const items = options.map(([key, text]) => h("option", { value: key, selected: key === value }, text));
  return h("label", {}, faint(label, " "), h("select", { onchange: (event) => onchange(event.target.value) }, items));
}

export const firstNode = () =>
  card(
    "No nodes yet",
    h(
      "p",
      {},
      "Run this on the first node, with a token from ",
      h("code", {}, "profiler-api token issue node NAME"),
      ":",
    ),
    h("pre", {}, `PROFILER_TOKEN=... profiler-client agent --server ${location.origin}`),
    note("Or start the server with --local, or try: profiler import examples/fleet.csv"),
  );
