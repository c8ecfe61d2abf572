// The front page: what needs attention, the kinds of machine, and the nodes.

import { catalogue, get, getPage } from "../api.js";
import { h } from "../dom.js";
import { count, number, percent, ratio, source, watts } from "../format.js";
import {
  bar,
  card,
  faint,
  filterLink,
  firstNode,
  groupLink,
  PURPOSE,
  showAll,
  spaced,
  table,
  totals,
} from "../parts.js";
import { attention } from "./fleet-attention.js";
import { nodeList } from "./fleet-nodes.js";

const HEADLINE_METRICS = ["cpu_single", "cpu_multi", "mem_bandwidth", "seq_read", "gpu_fp32"];

/** How well the last week's work was placed. It is read seldom, since a week changes slowly and is costly to add up. */
let placement;
let placementAskedAt = 0;
const PLACEMENT_REFRESH_MS = 600e3;

/** The page waits only briefly, since it is whole without this. A late answer shows with the next refresh. */
function readPlacement() {
  if (Date.now() - placementAskedAt < PLACEMENT_REFRESH_MS) return;
  placementAskedAt = Date.now();
  const keep = (report) => {
    placement = report.placement;
  };
  const answer = get("utilisation", { since: "7d", by: "group", page: 1 }).then(keep, () => {});
  return Promise.race([answer, new Promise((done) => setTimeout(done, 300))]);
}

function gain({ groups }) {
  if (!placement || groups.length < 2) return null;
  const change = `${percent(Math.abs(placement.gain))} ${placement.gain < 0 ? "slower" : "faster"}`;
  const detail = `than unsteered, over 7 days; at best ${percent(placement.possible_gain)}`;
  return ["Work ran", h("a", { href: "/utilisation?since=7d" }, change), detail];
}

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
    gain(summary),
    gpus > 0 && ["Free GPUs", number(summary.free_gpus), `of ${number(gpus)}`],
    use.watts && ["Power", watts(use.watts), source(use.measured_share)],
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
    readPlacement(),
  ]);
  const list = nodeList(nodes, place, view, summary);
  // Someone who is looking for nodes gets them at the top.
  if (search || group || state || user) return list;
  const purpose = h("p", { class: "faint", "data-key": "purpose" }, PURPOSE);
  if (summary.nodes === 0)
    return [purpose, firstNode(), h("p", {}, filterLink({ state: "retired" }, "See the retired nodes"))];
  return [purpose, attention(summary), overview(summary), kinds(summary, metrics), list];
}
