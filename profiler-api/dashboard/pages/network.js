// The last network test, or the one that is running.

import { testNetwork } from "../actions.js";
import { get } from "../api.js";
import { h } from "../dom.js";
import { count, number, percent, time } from "../format.js";
import { card, controls, nodeLink, note, pager, spaced, table } from "../parts.js";

const shareOfLink = (node) => (node.net_bandwidth && node.link_mbps ? (8 * node.net_bandwidth) / node.link_mbps : null);

function progress(test) {
  if (!test.started_at)
    return "The network has not been tested. An agent takes part if its configuration has [network] enabled = true.";
  const outcome = test.running
    ? `is running, with ${count(test.remaining, "node")} to go`
    : test.interrupted
      ? `ended early, because ${test.interrupted}`
      : `measured ${count(test.nodes.total, "node")} and found ${count(test.suspects, "suspect")}`;
  return `The test of ${time(test.started_at)} ${outcome}.`;
}

function list(title, { rows, total }, names, text) {
  const headings = [
    { title: "Nodes", cell: (row) => spaced(names(row).map(nodeLink), " and ") },
    { title: "Why", kind: "prose", cell: text },
  ];
  return (
    total > 0 &&
    card(title, table(headings, rows), total > rows.length && note(`All ${total} are in: profiler network --json`))
  );
}

export async function draw({ page }) {
  const test = await get("/dashboard/network", { page });
  const figure = (title, field) => ({ title, kind: "number", cell: (node) => number(node[field]) });
  const headings = [
    { title: "Node", cell: (node) => nodeLink(node.name) },
    figure("Bandwidth, MB/s", "net_bandwidth"),
    figure("Link, Mb/s", "link_mbps"),
    { title: "Of link", kind: "number", cell: (node) => percent(shareOfLink(node)) },
    figure("Round trip, µs", "net_latency"),
    figure("MTU", "mtu"),
    { title: "Suspect", kind: "prose", cell: (node) => node.suspicion && h("span", { class: "warn" }, node.suspicion) },
  ];
  return [
    card(
      "Network",
      controls(h("p", {}, progress(test)), !test.running && testNetwork()),
      test.nodes.total > 0 && table(headings, test.nodes.rows),
      pager(test.nodes),
    ),
    list(
      "Pairs with a problem",
      test.problems,
      (pair) => pair.nodes,
      (pair) => pair.problem,
    ),
    list(
      "Passed over",
      test.passed_over,
      (node) => [node.name],
      (node) => node.reason,
    ),
  ];
}
