// The front page: what needs attention, the kinds of machine, and the nodes.

import { accept, bringBack, maintenance, reprofile, retire, viewer } from "../actions.js";
import { go } from "../address.js";
import { catalogue, get, getPage } from "../api.js";
import { h } from "../dom.js";
import { count, number, percent, ratio, source, time, watts } from "../format.js";
import {
  bar,
  button,
  card,
  faint,
  filterLink,
  firstNode,
  groupLink,
  nodeLink,
  note,
  spaced,
  table,
  totals,
} from "../parts.js";
import { nodeList } from "./fleet-nodes.js";

const HEADLINE_METRICS = ["cpu_single", "cpu_multi", "mem_bandwidth", "seq_read", "gpu_fp32"];

const showAll = (shown, total) => total > shown && button(`Show all ${number(total)}`, () => go({ all: "true" }));

function overview(summary) {
  const { nodes, busy, idle, offline, powered_down, planned_outage, degraded, gpus, use } = summary;
  const others = [
    [powered_down, "powered down"],
    [planned_outage, "in a planned outage"],
    [nodes - busy - idle - offline - powered_down - planned_outage, "with no agent"],
  ].map(([amount, state]) => (amount > 0 ? `, ${number(amount)} ${state}` : ""));
  const linked = (amount, state) => (amount > 0 ? filterLink({ state }, number(amount)) : "0");
  return totals(
    ["Nodes", number(nodes), `${number(busy)} busy, ${number(idle)} idle${others.join("")}`],
    ["Degraded", linked(degraded, "degraded"), "have a confirmed finding", degraded > 0 && "warn"],
    summary.unverified > 0 && ["Unverified", linked(summary.unverified, "unverified"), "not measured lately", "warn"],
    summary.maintenance > 0 && ["In maintenance", linked(summary.maintenance, "maintenance"), "taken out by an admin"],
    summary.awaiting_test > 0 && [
      "Awaiting a test",
      linked(summary.awaiting_test, "awaiting_test"),
      "return after a good profile",
    ],
    summary.kept_out > 0 && ["Kept out", linked(summary.kept_out, "kept_out"), "keep having faults", "warn"],
    ["Offline", linked(offline, "offline"), "missed three reports", offline > 0 && "bad"],
    use.cores && [
      "CPU in use",
      percent(use.utilisation),
      `${number(summary.free_cores)} of ${count(use.cores, "core")} free`,
    ],
    gpus > 0 && ["Free GPUs", number(summary.free_gpus), `of ${number(gpus)}`],
    use.watts && ["Power", watts(use.watts), source(use.measured_share)],
  );
}

function attention({ attention, attention_total, unverified }) {
  if (attention.length === 0 && unverified > 0)
    return card("No findings", note(`Not measured lately, and so unverified: ${count(unverified, "node")}.`));
  if (attention.length === 0) return card("Nothing needs attention", note("No node is slow, broken or offline."));
  const isOneNode = (row) => !/[[,]/.test(row.name);
  const choices = (row) => [
    ...(row.has_findings ? [reprofile, accept] : [retire]),
    row.is_out_of_service ? bringBack : maintenance,
  ];
  const actions = (row) => isOneNode(row) && spaced(choices(row).map((choice) => choice(row.name)));
  const problem = (row) => [
    h(
      "span",
      { class: row.confirmed ? "warn" : "faint" },
      row.has_findings && (row.confirmed ? "Confirmed: " : "Not confirmed yet: "),
    ),
    row.problem,
    row.cause && h("div", { class: "faint" }, `Likely cause: ${row.cause}`),
  ];
  const headings = [
    { title: "Node", cell: (row) => (isOneNode(row) ? nodeLink(row.name) : row.name) },
    { title: "What is wrong", kind: "prose", cell: problem },
    { title: "Since", cell: (row) => time(row.since) },
    viewer.isAdmin && { title: "Act", cell: actions },
  ];
  return card(
    ["Needs attention ", faint(number(attention_total))],
    table(headings, attention),
    showAll(attention.length, attention_total),
  );
}

function kinds({ kinds, kinds_total }, metrics) {
  const measured = [...metrics.values()].filter((metric) => kinds.some((kind) => kind.scores[metric.name]));
  const headline = measured.filter((metric) => HEADLINE_METRICS.includes(metric.name));
  const speed = (metric) => {
    const scores = kinds.map((kind) => kind.scores[metric.name]).filter(Boolean);
    const best = scores.reduce((a, b) => (ratio(metric, a, b) >= 1 ? a : b));
    const cell = ({ scores: { [metric.name]: score } }) =>
      score &&
      h(
        "span",
        { title: `${number(score)} ${metric.unit}` },
        bar(ratio(metric, score, best), percent(ratio(metric, score, best))),
      );
    return { title: metric.title, cell };
  };
  const headings = [
    { title: "Hardware", kind: "prose", cell: (kind) => kind.name },
    { title: "Nodes", kind: "number", cell: (kind) => number(kind.nodes) },
    { title: "Group", cell: (kind) => spaced(kind.groups.slice(0, 3).map(groupLink), ", ") },
    ...(headline.length > 0 ? headline : measured.slice(0, 4)).map(speed),
  ];
  return (
    kinds.length > 0 &&
    card(
      ["Kinds of machine ", faint("speed against the fastest")],
      table(headings, kinds),
      showAll(kinds.length, kinds_total),
    )
  );
}

export async function draw(view) {
  const { search, group, state, user, sort, reverse, page, all } = view;
  const [summary, [{ nodes }, place], metrics] = await Promise.all([
    get("overview", { all }),
    getPage("status", { search, group, state, user, sort, reverse }, page),
    catalogue(),
  ]);
  const list = nodeList(nodes, place, view, summary);
  // Someone who is looking for nodes gets them at the top.
  if (search || group || state || user) return list;
  if (summary.nodes === 0) return [firstNode(), h("p", {}, filterLink({ state: "retired" }, "See the retired nodes"))];
  return [attention(summary), overview(summary), kinds(summary, metrics), list];
}
