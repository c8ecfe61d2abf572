// The pieces that pages are made of.

import { go } from "./address.js";
import { h, svg } from "./dom.js";
import { number } from "./format.js";

export const PURPOSE =
  "Cluster Profiler measures how fast each node really is, finds the slow and broken ones, and steers work to the fast ones.";

export const faint = (...text) => h("span", { class: "faint" }, text);
export const note = (...text) => h("p", { class: "faint" }, text);
export const failure = (...text) => h("p", { class: "bad", role: "alert" }, text);
/** Text in which backticks enclose commands. */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
export const columns = (...cards) => h("div", { class: "columns" }, cards);
export const controls = (...all) => h("div", { class: "controls" }, all);
export const button = (text, onclick) => h("button", { type: "button", onclick, "data-key": text }, text);
export const nodeLink = (name) => h("a", { href: `/nodes/${encodeURIComponent(name)}`, "data-key": name }, name);
export const filterLink = (filter, text) =>
  h("a", { href: `/?${new URLSearchParams(filter)}`, "data-key": text }, text);
export const groupLink = (group) => filterLink({ group }, group);
export const userLink = (user) => filterLink({ user }, user);
export const spaced = (items, between = " ") => items.map((item, index) => [index > 0 && between, item]);

/** What is wrong with a node, in a few bold words. */
export const headline = ({ headline, confirmed }, isSuspicion = !confirmed) =>
  h("b", { class: confirmed && "warn" }, headline, isSuspicion && " (not confirmed yet)", ". ");

/** The title is text, or a list that begins with text. */
export const card = (title, ...content) =>
  h("section", { class: "card", "data-key": [title].flat()[0] }, h("h2", {}, title), content);

/** A card that is scrolled into view when it answers what someone has just asked. */
export function answer(title, ...content) {
  const section = card(title, ...content);
  section.querySelector("h2").dataset.answer = "";
  return section;
}

/** Selects the card that a button is in, or else the top of the page. */
export function cardOf({ target }) {
  const key = target.closest("section")?.dataset.key;
  return key ? `section[data-key="${CSS.escape(key)}"]` : "h1";
}

/** Each total is a title, a figure, a line beneath it, and a class for the figure. */
export function totals(...all) {
  const one = ([title, figure, detail, kind]) =>
    h("div", { class: "card", "data-key": title }, faint(title), h("b", { class: kind }, figure), faint(detail));
  return h("div", { class: "totals", "data-key": "totals" }, all.filter(Boolean).map(one));
}

/** A bar that is `share` of its full length, and then text. */
export function bar(share, ...text) {
  const length = svg("rect", { class: "length", width: `${Math.round(100 * share)}%`, height: "100%" });
  return h("span", { class: "bar" }, svg("svg", { "aria-hidden": "true" }, length), h("span", {}, text));
}

/**
 * Each column has a `title` and a `cell` function, and may have a `kind`, a `heading` to show in place of
 * its title, and an aria `sort`. On a narrow screen a table of many columns shows each row as a block.
 */
export function table(given, rows, key = (row) => row.name) {
  const shown = given.filter(Boolean);
  const heading = ({ title, heading, kind, sort }) =>
    h("th", { class: kind, scope: "col", "aria-sort": sort, "data-key": title }, heading ?? title);
  const cell = (row) => (column) =>
    h("td", { class: column.kind, "data-label": column.title, "data-key": column.title }, column.cell(row) ?? "–");
  const body = h(
    "tbody",
    {},
    rows.map((row) => h("tr", { "data-key": key(row) }, shown.map(cell(row)))),
  );
  const head = h("thead", {}, h("tr", {}, shown.map(heading)));
  return h("div", { class: "scroll" }, h("table", { class: shown.length > 2 && "wide" }, head, body));
}

/** The buttons for a list that the server gives in pages. */
export function pager({ page, pages, total }) {
  const turn = (text, to) =>
    h(
      "button",
      {
        type: "button",
        disabled: to < 1 || to > pages,
        onclick: (event) => go({ page: to }, { reveal: cardOf(event) }),
      },
      text,
    );
  return (
    pages > 1 &&
    controls(
      turn("Previous", page - 1),
      faint(`Page ${page} of ${pages}, of ${number(total)} rows`),
      turn("Next", page + 1),
    )
  );
}

export const showAll = (shown, total) =>
  total > shown && button(`Show all ${number(total)}`, () => go({ all: "true" }));

/** A labelled menu of [value, text] pairs. A value that is not among them is added, so that it is never misnamed. */
export function menu(label, options, value, attributes) {
  const all = options.some(([key]) => key === value) ? options : [...options, [value, value]];
  const items = all.map(([key, text]) => h("option", { value: key, selected: key === value, "data-key": key }, text));
  return h(
    "label",
    { "data-key": label },
    faint(label, " "),
    h("select", { value, autocomplete: "off", ...attributes }, items),
  );
}

/** The attributes of a control that sets one parameter of the address, and clears some `others`. */
export const sets = (name, others = {}) => ({
  onchange: (event) => go({ ...others, [name]: event.target.value.trim() }),
});

export const field = (label, value, attributes) =>
  h(
    "label",
    { "data-key": label },
    faint(label, " "),
    h("input", { value: value ?? "", autocomplete: "off", ...attributes }),
  );

/** A form that hands its named fields to `submit`. */
export function form(submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", { onsubmit }, content);
}

function howToStart() {
  const issue = h("code", {}, "profiler-api token issue node NAME");
  return card(
    "No nodes yet",
    h("p", {}, "Run this on the first node, with a token from ", issue, ":"),
    h("pre", {}, `PROFILER_TOKEN=... profiler-client agent --server ${location.origin}`),
    note("To look around first, run: profiler-api demo"),
  );
}

export const firstNode = () =>
  document.body.dataset.local === "true"
    ? card("This machine is being measured", h("p", {}, "Its scores appear here in a few seconds, once it is quiet."))
    : howToStart();
