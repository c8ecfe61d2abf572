// The groups in a scatter plot and side by side, how well they fit, and their selectors.

import { all, get } from "../api.js";
import { bars, scatter } from "../charts.js";
import { card, columns, faint, fill, firstNode, h, menu, note, stack, table } from "../dom.js";
import { count, number } from "../format.js";

function plot({ groups, scores }, across, up) {
  const pair = (values) => [values?.[across.name], values?.[up.name]];
  const isWhole = ([x, y]) => x > 0 && y > 0;
  const sets = groups.map(({ name, centroid, nodes }) => ({
    name,
    centre: pair(centroid),
    points: nodes.map((node) => [...pair(scores.get(node)), node]).filter(isWhole),
  }));
  const title = (metric) => `${metric.title}, ${metric.unit}${metric.better === "lower" ? " (lower is better)" : ""}`;
  return [
    scatter(
      sets.filter((set) => isWhole(set.centre)),
      title(across),
      title(up),
    ),
    note("Crosses are the groups' scores. Both axes are logarithmic."),
  ];
}

function sideBySide(groups, metrics) {
  const score = (metric) => ({
    title: [metric.title, h("br"), faint(metric.unit)],
    kind: "number",
    cell: ({ centroid, tiers }) =>
      centroid[metric.name] && [
        number(centroid[metric.name]),
        h("span", { class: `tier tier-${tiers[metric.name]}`, title: "tier" }, tiers[metric.name]),
      ],
  });
  const leading = [
    { title: "Group", cell: (group) => group.name },
    { title: "Nodes", kind: "number", cell: (group) => number(group.nodes.length) },
  ];
  return card(["Scores and tiers ", faint("3 is fastest")], table([...leading, ...metrics.map(score)], groups));
}

function fit({ groups, sweep, silhouette }) {
  const chosen =
    silhouette === null
      ? "One group has no silhouette."
      : `The ${count(groups.length, "group")} score ${silhouette.toFixed(2)}.`;
  return card(
    "Silhouette",
    sweep.length > 0 &&
      bars(
        sweep.map((trial) => [String(trial.k), trial.silhouette]),
        "k, in the first sweep",
        "silhouette; 1 is best",
        1,
      ),
    note(chosen, " Parts that differ only by noise are merged, and each part is swept again."),
  );
}

function selectors(groups, prefix) {
  const selector = (group) => `${prefix}/group: "${group.name}"`;
  const copy = (group) => async (event) => {
    // The clipboard is there only over HTTPS or on loopback. Elsewhere the text is selected instead.
    const copied = await navigator.clipboard?.writeText(selector(group)).then(
      () => true,
      () => false,
    );
    if (copied) event.target.textContent = "Copied";
    else getSelection().selectAllChildren(event.target.closest("tr").querySelector("code"));
  };
  const headings = [
    { title: "For a Pod's nodeSelector", cell: (group) => h("code", {}, selector(group)) },
    {
      title: "",
      kind: "number",
      cell: (group) =>
        h("button", { onclick: copy(group), "aria-label": `Copy the selector of ${group.name}` }, "Copy"),
    },
  ];
  return card(
    "Selectors",
    table(headings, groups),
    note("A selector is a hard rule. For a preference: profiler export affinity --group NAME"),
  );
}

export function open(main) {
  const [controls, chart, rest] = [h("div", { class: "controls" }), h("div"), stack()];
  const plotCard = card("Nodes by score", controls, chart);
  const view = { axes: [], offered: "" };
  const draw = () => fill(chart, plot(view, ...view.axes));

  function offer(metrics) {
    const choose = (axis) => (name) => {
      view.axes[axis] = metrics.find((metric) => metric.name === name);
      draw();
    };
    view.axes = [metrics[0], metrics.find((metric) => metric.part !== metrics[0].part) ?? metrics.at(-1)];
    const options = metrics.map((metric) => [metric.name, metric.title]);
    fill(
      controls,
      ["Across", "Up"].map((label, axis) => menu(label, options, view.axes[axis].name, choose(axis))),
    );
  }

  plotCard.hidden = true;
  fill(main, plotCard, rest);
  return async () => {
    const [result, nodes, catalogue, labels] = await Promise.all([
      get("groups"),
      all("status", "nodes"),
      get("catalogue"),
      get("labels", { limit: 1, review: false }),
    ]);
    const { groups, waiting } = result;
    const unplaced = [
      waiting.length > 0 && note(`${count(waiting.length, "node")} waiting for a reliable profile.`),
      result.unreliable &&
        note(`No node has a reliable score of ${result.unreliable.join(", ")}, so unreliable ones are used.`),
    ];
    plotCard.hidden = groups.length === 0;
    if (groups.length === 0) return fill(rest, waiting.length > 0 ? card("No groups yet", unplaced) : firstNode());
    const metrics = catalogue.metrics.filter((metric) => groups.some((group) => group.centroid[metric.name]));
    const offered = metrics.map((metric) => metric.name).join();
    if (offered !== view.offered) offer(metrics);
    Object.assign(view, { offered, groups, scores: new Map(nodes.map((node) => [node.name, node.scores])) });
    draw();
    fill(rest, sideBySide(groups, metrics), columns(fit(result), selectors(groups, labels.prefix)), unplaced);
  };
}
