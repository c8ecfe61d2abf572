// One node: what is wrong with it, its scores, hardware, load, users, events and labels.

import { accept, bringBack, burnIn, maintenance, reprofile, retire, stopBurnIn } from "../actions.js";
import { catalogue, get } from "../api.js";
import { lines } from "../charts.js";
import { h } from "../dom.js";
import {
  bytes,
  closures,
  cores,
  duration,
  isReporting,
  number,
  percent,
  sentence,
  source,
  state,
  time,
  watts,
} from "../format.js";
import {
  card,
  columns,
  controls,
  groupLink,
  headline,
  note,
  spaced,
  table,
  totals,
  userLink,
  withCode,
} from "../parts.js";
import { eventTable } from "./events.js";
import { gpus, history, metricsOf, scores } from "./node-scores.js";

const EVENTS = 20;
const LABEL_CHANGES = 20;

function overview(node, status) {
  const power = (status.power?.measured_watts ?? 0) + (status.power?.estimated_watts ?? 0);
  const isRetired = node.standing === "retired";
  const isOnline = isReporting(status);
  const onsets = node.findings.filter((finding) => finding.confirmed && finding.since).map((finding) => finding.since);
  const profiled = node.profiled_at ? `profiled ${time(node.profiled_at)}` : "never profiled";
  const isDegraded = node.labels.health === "degraded";
  const { net_bandwidth: bandwidth, net_latency: latency } = node.scores;
  return totals(
    [
      "Health",
      node.unverified && !isDegraded ? "unverified" : (node.labels.health ?? "unknown"),
      isDegraded && onsets.length > 0 ? `since ${time(onsets.sort()[0])}` : profiled,
      isDegraded && "warn",
    ],
    [
      "State",
      isRetired ? "retired" : [state(status), ...closures(status)].join(", "),
      isRetired
        ? isOnline && "its agent still reports"
        : status.owners.length > 0 && `owned by ${status.owners.join(", ")}`,
      !isRetired && status.state === "offline" && status.silent_for_s && "bad",
    ],
    [
      "Group",
      node.group ? groupLink(node.group) : "none",
      node.standing === "waiting" && (node.labels.provisional ? "provisional" : "waits for a profile"),
    ],
    isOnline && [
      "CPU in use",
      percent(status.cpu_percent / 100),
      `${status.free_cores} of ${status.usable_cores} cores free`,
    ],
    isOnline &&
      status.memory_free_bytes !== null && [
        "Free memory",
        bytes(status.memory_free_bytes),
        status.memory_total_bytes > 0 && `of ${bytes(status.memory_total_bytes)}`,
      ],
    bandwidth && ["Network", `${number(bandwidth.value)} MB/s`, latency && `${number(latency.value)} µs round trip`],
    power > 0 && ["Power", watts(power), source((status.power.measured_watts ?? 0) / power)],
  );
}

function outOfService({ state, since, reason, by, until, overrun }) {
  if (state === "kept_out") return `It counts as degraded until an admin returns it, since ${reason}.`;
  if (state === "awaiting_test") return `It returns with its next good profile (${by ? `${by}: ` : ""}${reason}).`;
  const end = until ? `, ${overrun ? "and should have been back on" : "until"} ${time(until)}` : "";
  return `It has been in maintenance since ${time(since)}${end} (${by}: ${reason}).`;
}

function warnings(node, status, { is_profile_requested }) {
  const order = node.out_of_service?.burn_in;
  const ofScores = Object.entries(node.scores).flatMap(([metric, score]) =>
    (score.warnings ?? []).map((warning) => ({ metric, ...warning })),
  );
  const obstacle = status.overdue ? `${status.overdue.obstacle}.` : "it needs a running agent.";
  const texts = [
    node.out_of_service && outOfService(node.out_of_service),
    order && `A burn-in of ${duration(order.seconds)} was begun on ${time(order.ordered_at)}.`,
    node.burn_in?.passed && `It passed a burn-in that began on ${time(node.burn_in.started_at)}.`,
    node.burn_in?.stopped && `Its last burn-in did not finish: ${node.burn_in.stopped}.`,
    ...node.diagnoses.flatMap((row) => [
      [
        headline(row),
        `${row.problem}.`,
        row.since && ` It has been so since ${time(row.since)}.`,
        row.cause && ` Likely cause: ${row.cause}.`,
      ],
      withCode(row.remedy),
    ]),
    ...[...Map.groupBy(ofScores, (warning) => warning.kind).values()].map(
      (alike) =>
        `${sentence(alike[0].message || alike[0].kind)} (${alike.map((w) => w.metric).join(", ")}). ${alike[0].remedy}`,
    ),
    ...Object.entries(node.failed ?? {})
      .filter(([metric]) =>
        node.findings.every((finding) => finding.metric !== metric && !finding.other_metrics?.includes(metric)),
      )
      .map(([metric, cause]) => `The benchmark ${metric} failed: ${cause}`),
    node.unverified && "It is unverified, since it has had no reliable profile lately.",
    ...Object.entries(node.unchecked ?? {}).map(([check, why]) => `Not checked: ${check}, since ${why}.`),
    status.drained && "Slurm has it as drained.",
    node.claimed_by && `More than one machine has reported under this name: ${node.claimed_by.join("; ")}.`,
    status.name_shared && "More than one agent reports under this name. Give each its own --node.",
    node.below_type && `It is well below its instance type: ${node.below_type}.`,
    is_profile_requested
      ? `A profile has been requested; ${obstacle}`
      : node.standing !== "retired" && status.overdue && `It is due a profile; ${obstacle}`,
  ].filter(Boolean);
  return (
    texts.length > 0 &&
    card(
      "Warnings",
      texts.map((text) => h("p", {}, text)),
    )
  );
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
    { title: "Details", kind: "prose", cell: (fact) => fact.text },
  ];
  return card(
    "Hardware",
    facts.length > 0 ? table(headings, facts, (fact) => fact.part) : note("Nothing is known of it."),
  );
}

function load({ recent, week }) {
  const chart = (points, gapSeconds) =>
    lines(
      [{ points: points.map(([seconds, share]) => [1000 * seconds, share === null ? null : 100 * share]) }],
      "% of the CPUs",
      { least: 100, gap: 1000 * gapSeconds },
    );
  return columns(
    card("Recent load", chart(recent, 4 * (recent[0]?.[2] ?? 5))),
    card("Load this week", chart(week?.points ?? [], week?.step_s)),
  );
}

function users(status) {
  if (status.users_hidden) return card("Users", note("They are hidden, by hidepid or by Slurm's PrivateData."));
  const headings = [
    { title: "User", cell: (user) => userLink(user.name) },
    { title: "CPU", kind: "number", cell: (user) => cores(user.cpu_percent / 100) },
    { title: "Memory", kind: "number", cell: (user) => bytes(user.memory_bytes) },
    { title: "Programs", kind: "prose", cell: (user) => user.programs.join(", ") },
  ];
  const nobody = note(isReporting(status) ? "Nobody is running anything." : "Unknown, since it is not reporting.");
  return card(
    "Users",
    status.users.length > 0 ? table(headings, status.users) : nobody,
    status.logged_in.length > 0 && note("Logged in: ", spaced(status.logged_in.map(userLink), ", ")),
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
    card(
      "Label changes",
      node.changes.length > 0
        ? table(past, node.changes.slice(0, LABEL_CHANGES))
        : note("Its labels have never changed."),
    ),
  ];
}

export async function draw(_, key) {
  const node = await get(`nodes/${key}`);
  const { name } = node;
  const isRetired = node.standing === "retired";
  const [status, known, past, { events }] = await Promise.all([
    get(`nodes/${name}/status`),
    catalogue(),
    get(`charts/nodes/${name}`),
    get("events", { node: name, limit: EVENTS }),
  ]);
  const metrics = metricsOf(node, known);
  return [
    controls(
      h("h1", {}, name),
      reprofile([name]),
      node.findings.length > 0 && accept([name]),
      !isRetired && maintenance([name]),
      (isRetired || node.out_of_service) && bringBack([name]),
      !isRetired && (node.out_of_service?.burn_in ? stopBurnIn([name]) : burnIn([name])),
      !isRetired && retire([name]),
    ),
    overview(node, status),
    warnings(node, status, past),
    gpus(node, status, metrics),
    history(node, metrics, past.runs, events),
    h("div", { class: "columns", "data-key": "facts" }, scores(node, metrics), hardware(node)),
    load(past),
    users(status),
    card(
      "Events",
      eventTable(events, false),
      events.length === EVENTS && h("a", { href: `/events?node=${name}` }, "See all its events"),
    ),
    labels(node),
  ];
}
