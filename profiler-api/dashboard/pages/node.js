// One node: its hardware, scores, history, users and labels.

import { get } from "../api.js";
import { lines } from "../charts.js";
import { card, columns, faint, fill, h, menu, note, stack, table, totals } from "../dom.js";
import { bytes, number, percent, source, state, time, watts } from "../format.js";

function overview(node, status) {
  const power = (status?.power?.measured_watts ?? 0) + (status?.power?.estimated_watts ?? 0);
  const isOnline = status && status.state !== "offline";
  return totals(
    [
      "State",
      status ? state(status) : "retired",
      status?.owners.length > 0 && `owned by ${status.owners.join(", ")}`,
      status?.silent_for_s && "bad",
    ],
    [
      "Health",
      node.labels.health ?? "unknown",
      node.profiled_at ? `profiled ${time(node.profiled_at)}` : "never profiled",
      node.labels.health === "degraded" && "warn",
    ],
    [
      "Group",
      node.group ?? "none",
      node.standing === "waiting" && (node.labels.provisional ? "provisional" : "waits for a profile"),
    ],
    isOnline && [
      "CPU in use",
      percent(status.cpu_percent / 100),
      `${status.free_cores} of ${status.usable_cores} cores free`,
    ],
    power > 0 && ["Power", watts(power), source((status.power.measured_watts ?? 0) / power)],
  );
}

function warnings(node, status) {
  const ofScores = Object.entries(node.scores).flatMap(([metric, score]) =>
    (score.warnings ?? []).map((warning) => ({ metric, ...warning })),
  );
  const texts = [
    ...node.findings.map((finding) => [
      h("span", { class: finding.confirmed && "warn" }, finding.confirmed ? "Confirmed: " : "Unconfirmed: "),
      finding.evidence,
      finding.cause && `. Likely cause: ${finding.cause}.`,
    ]),
    ...[...Map.groupBy(ofScores, (warning) => warning.kind).values()].map(
      (alike) => `${alike.map((w) => w.metric).join(", ")}: ${alike[0].message}. ${alike[0].remedy}`,
    ),
    ...Object.entries(node.failed ?? {})
      .filter(([metric]) => node.findings.every((finding) => finding.metric_name !== metric))
      .map(([metric, cause]) => `The benchmark ${metric} failed: ${cause}`),
    status?.drained && "Slurm has it as drained.",
    node.claimed_by && `More than one machine has reported under this name: ${node.claimed_by.join("; ")}.`,
    status?.name_shared && "More than one agent reports under this name. Give each its own --node.",
    node.below_type && `It is well below its instance type: ${node.below_type}.`,
    status?.overdue && `It is due a profile; ${status.overdue.obstacle}.`,
  ].filter(Boolean);
  return (
    texts.length > 0 &&
    card(
      "Warnings",
      texts.map((text) => h("p", {}, text)),
    )
  );
}

function scores(node, metrics) {
  const of = (metric) => node.scores[metric.name];
  const againstTwins = (metric) => {
    if (!of(metric).twins) return null;
    const gain = (of(metric).value / of(metric).twins) ** (metric.better === "lower" ? -1 : 1) - 1;
    const isFinding = node.findings.some((finding) => finding.metric_name === metric.name);
    return h(
      "span",
      { class: isFinding && "warn" },
      Math.abs(gain) < 0.005 ? "the same" : `${percent(Math.abs(gain))} ${gain > 0 ? "faster" : "slower"}`,
    );
  };
  const headings = [
    { title: "Metric", cell: (metric) => [metric.title, " ", faint(metric.unit)] },
    ...[
      ["Latest", "value"],
      ["Baseline", "normal"],
      ["Twins", "twins"],
    ].map(([title, field]) => ({ title, kind: "number", cell: (metric) => number(of(metric)[field]) })),
    { title: "Against twins", kind: "number", cell: againstTwins },
  ];
  return card("Scores", metrics.length > 0 ? table(headings, metrics) : note("It has no scores yet."));
}

function hardware(node) {
  const facts =
    node.hardware_summary.length > 0
      ? node.hardware_summary
      : node.hardware
        ? [{ part: "Described as", text: node.hardware }]
        : [];
  const headings = [
    { title: "Part", cell: (fact) => fact.part },
    { title: "", kind: "prose", cell: (fact) => fact.text },
  ];
  return card("Hardware", facts.length > 0 ? table(headings, facts) : note("Nothing is known of it."));
}

function load(samples, history) {
  const recent = samples.map((sample) => [
    Date.parse(sample.taken_at),
    (100 * sample.cores_used) / sample.usable_cores,
  ]);
  const week = history.points.map((point) => [
    Date.parse(point.start),
    point.utilisation === null ? null : 100 * point.utilisation,
  ]);
  return columns(
    card(
      "Recent load",
      lines([{ points: recent }], "CPU in use, %", { least: 100, gap: 4000 * (samples[0]?.seconds ?? 5) }),
    ),
    card("Load this week", lines([{ points: week }], "CPU in use, %", { least: 100, gap: 1000 * history.step_s })),
  );
}

function users(status) {
  if (status?.users_hidden) return card("Users", note("Unknown, since /proc hides them from the agent (hidepid)."));
  const headings = [
    { title: "User", cell: (user) => user.name },
    { title: "CPU", kind: "number", cell: (user) => percent(user.cpu_percent / 100) },
    { title: "Memory", kind: "number", cell: (user) => bytes(user.memory_bytes) },
    { title: "Programs", kind: "prose", cell: (user) => user.programs.join(", ") },
  ];
  const nobody = note(
    status && status.state !== "offline" ? "Nobody is running anything." : "Unknown, since it is not reporting.",
  );
  return card(
    "Users",
    status?.users.length > 0 ? table(headings, status.users) : nobody,
    status?.logged_in.length > 0 && note(`Logged in: ${status.logged_in.join(", ")}`),
  );
}

function labels(node) {
  const present = [
    { title: "Label", cell: ([key]) => h("code", {}, key) },
    { title: "Value", cell: ([, value]) => value },
    { title: "Why", kind: "prose", cell: ([key]) => node.reasons[key] },
  ];
  const past = [
    { title: "When", cell: (change) => time(change.time) },
    { title: "Label", cell: (change) => h("code", {}, change.label) },
    { title: "Change", cell: (change) => `${change.from ?? "none"} → ${change.to ?? "none"}` },
    { title: "Because", kind: "prose", cell: (change) => change.reason },
  ];
  const entries = Object.entries(node.labels);
  return [
    card("Labels", entries.length > 0 ? table(present, entries) : note("It has none.")),
    card("Label changes", node.changes.length > 0 ? table(past, node.changes) : note("Its labels have never changed.")),
  ];
}

export function open(main, name) {
  const [top, controls, chart, people, bottom] = [stack(), h("div", { class: "controls" }), h("div"), stack(), stack()];
  const view = { metric: null, profiles: [] };
  const drawHistory = () => {
    const points = view.profiles.map((profile) => [
      Date.parse(profile.taken_at),
      profile.scores[view.metric?.name]?.value,
    ]);
    fill(chart, lines([{ points: points.filter(([when]) => Number.isFinite(when)) }], view.metric?.unit));
  };
  fill(main, top, columns(card("Score history", controls, chart), people), bottom);

  return async () => {
    const node = await get(`nodes/${name}`);
    const [status, catalogue, { profiles }, { samples }, history] = await Promise.all([
      node.standing === "retired" ? null : get(`nodes/${name}/status`),
      get("catalogue"),
      get(`nodes/${name}/profiles`, { limit: 100 }),
      get(`nodes/${name}/load`, { limit: 720 }),
      get("utilisation/history", { scope: "node", name: node.name, since: "7d" }),
    ]);
    const undeclared = Object.entries(node.scores)
      .filter(([name]) => !catalogue.metrics.some((metric) => metric.name === name))
      .map(([name, { unit }]) => ({ name, unit, title: `${name} (not declared)` }));
    const metrics = [...catalogue.metrics.filter((metric) => node.scores[metric.name]), ...undeclared];
    view.profiles = profiles.filter((profile) => profile.suite === node.suite);
    if (!view.metric && metrics.length > 0) {
      view.metric = metrics.find((metric) => metric.name === node.findings[0]?.metric_name) ?? metrics[0];
      const choose = (chosen) => {
        view.metric = metrics.find((metric) => metric.name === chosen);
        drawHistory();
      };
      fill(
        controls,
        menu(
          "Metric",
          metrics.map((metric) => [metric.name, metric.title]),
          view.metric.name,
          choose,
        ),
      );
    }
    fill(
      top,
      h("h1", {}, node.name),
      overview(node, status),
      warnings(node, status),
      columns(scores(node, metrics), hardware(node)),
    );
    fill(people, users(status));
    fill(bottom, load(samples, history), labels(node));
    drawHistory();
  };
}
