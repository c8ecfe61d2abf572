// The alarms on the front page, each with what an admin can do about it.

import { accept, bringBack, maintenance, reprofile, retire, viewer } from "../actions.js";
import { h } from "../dom.js";
import { count, number, sentence, time } from "../format.js";
import { card, faint, filterLink, headline, nodeLink, note, showAll, spaced, table } from "../parts.js";

const MOST_LINKS = 5;
/** A longer host list may not fit in an address. */
const LONGEST_SEARCH = 199;

function links({ name, nodes, is_offline, has_findings }) {
  const others = nodes.length - MOST_LINKS;
  const state = is_offline ? "offline" : !has_findings && "unverified";
  const filter = name.length <= LONGEST_SEARCH ? { search: name } : state && { state };
  const rest = `${number(others)} more`;
  return [
    spaced(nodes.slice(0, MOST_LINKS).map(nodeLink), ", "),
    others > 0 && [", and ", filter ? filterLink(filter, rest) : rest],
  ];
}

function actions(row) {
  const choices = [
    row.is_offline ? retire : reprofile,
    row.has_findings && accept,
    row.is_out_of_service ? bringBack : maintenance,
  ];
  return spaced(choices.filter(Boolean).map((choice) => choice(row.nodes)));
}

const problem = (row) => [
  headline(row, row.has_findings && !row.confirmed),
  row.has_findings ? `${row.problem}.` : `${sentence(row.problem)}. ${row.remedy}`,
  row.cause && h("div", { class: "faint" }, `Likely cause: ${row.cause}`),
];

export function attention({ attention, attention_total, unverified }) {
  const unmeasured = filterLink({ state: "unverified" }, count(unverified, "node"));
  if (attention.length === 0 && unverified > 0)
    return card("No findings", note("Not measured lately, and so unverified: ", unmeasured, "."));
  if (attention.length === 0) return card("Nothing needs attention", note("No node is slow, broken or offline."));
  const headings = [
    { title: "Node", kind: "name", cell: links },
    { title: "What is wrong", kind: "prose", cell: problem },
    { title: "Since", cell: (row) => time(row.since) },
    viewer.isAdmin && { title: "Act", cell: actions },
  ];
  return card(
    ["Needs attention ", faint(number(attention_total))],
    table(headings, attention, (row) => `${row.name} ${row.has_findings}`),
    showAll(attention.length, attention_total),
  );
}
