// Totals, findings, a tile for each node, and a table to search and sort.

import { all, get } from "../api.js";
import { card, faint, fill, firstNode, h, nodeLink, note, stack, table, totals } from "../dom.js";
import { bytes, count, number, percent, source, state, sum, watts } from "../format.js";

const ROWS = 50;
const FINDINGS = 8;
const collator = new Intl.Collator("en", { numeric: true });
const isDegraded = (node) => node.health === "degraded";
const isOffline = (node) => node.state === "offline" && node.seen_at !== null;
const condition = (node) => state(node) + (isDegraded(node) ? ", degraded" : "") + (node.drained ? ", drained" : "");
const cpu = (node) => (node.cpu_percent === null ? null : percent(node.cpu_percent / 100));

function users(node) {
  if (node.users_hidden) return "unknown (hidepid)";
  const describe = (user) =>
    user.cpu_percent >= 1 ? `${user.name} ${Math.round(user.cpu_percent)}% (${user.programs[0] ?? "?"})` : user.name;
  const others = node.logged_in.filter((name) => !node.users.some((user) => user.name === name));
  return [...node.users.map(describe), ...others].join(", ");
}

const COLUMNS = [
  { title: "Node", key: (node) => node.name, cell: (node) => nodeLink(node.name) },
  { title: "Group", key: (node) => node.group ?? "", cell: (node) => node.group },
  {
    title: "State",
    key: condition,
    cell: (node) => h("span", { class: isOffline(node) ? "bad" : isDegraded(node) && "warn" }, condition(node)),
  },
  { title: "CPU", kind: "number", key: (node) => node.cpu_percent, cell: cpu },
  {
    title: "Free cores",
    kind: "number",
    key: (node) => node.free_cores,
    cell: (node) => (node.free_cores === null ? null : `${node.free_cores} of ${node.usable_cores}`),
  },
  {
    title: "Free memory",
    kind: "number",
    key: (node) => node.memory_free_bytes,
    cell: (node) => bytes(node.memory_free_bytes),
  },
  { title: "Users", kind: "prose", key: users, cell: users },
];

function overview(nodes) {
  const online = nodes.filter((node) => node.state !== "offline");
  const [offline, degraded] = [isOffline, isDegraded].map((test) => nodes.filter(test).length);
  const [busy, cores] = [
    online.filter((node) => node.state === "busy").length,
    sum(online, (node) => node.usable_cores),
  ];
  const measured = sum(online, (node) => node.power?.measured_watts);
  const power = measured + sum(online, (node) => node.power?.estimated_watts);
  const unwatched = nodes.length - online.length - offline;
  return totals(
    [
      "Nodes",
      number(nodes.length),
      `${number(busy)} busy, ${number(online.length - busy)} idle${unwatched ? `, ${number(unwatched)} with no agent` : ""}`,
    ],
    ["Offline", number(offline), "missed three reports", offline > 0 && "bad"],
    ["Degraded", number(degraded), "have a confirmed finding", degraded > 0 && "warn"],
    cores > 0 && [
      "CPU in use",
      percent(sum(online, (node) => node.cpu_percent * node.usable_cores) / cores / 100),
      `of ${count(cores, "core")}`,
    ],
    cores > 0 && [
      "Free cores",
      number(sum(online, (node) => node.free_cores)),
      `and ${bytes(sum(online, (node) => node.memory_free_bytes))} of memory`,
    ],
    power > 0 && ["Power", watts(power), source(measured / power)],
  );
}

function findingsCard(findings) {
  const worst = findings.toSorted((a, b) => b.confirmed - a.confirmed).slice(0, FINDINGS);
  const headings = [
    { title: "Node", cell: (finding) => (/[[,]/.test(finding.name) ? finding.name : nodeLink(finding.name)) },
    {
      title: "Finding",
      cell: (finding) => (finding.confirmed ? h("span", { class: "warn" }, "confirmed") : "unconfirmed"),
    },
    { title: "What is wrong", kind: "prose", cell: (finding) => finding.problem },
    { title: "Likely cause", kind: "prose", cell: (finding) => finding.cause },
    { title: "What clears it", kind: "prose", cell: (finding) => finding.remedy },
  ];
  const more = findings.length > FINDINGS && note(`${findings.length - FINDINGS} more are in: profiler findings`);
  return findings.length > 0 && card("Open findings", table(headings, worst), more);
}

function tile(node, size) {
  const load = node.state === "idle" ? 0 : 1 + Math.min(3, Math.floor(node.cpu_percent / 25));
  const [kind, sign] = isOffline(node)
    ? ["offline", "×"]
    : isDegraded(node)
      ? ["degraded", "!"]
      : node.seen_at
        ? [`load-${load}`, ""]
        : ["no-agent", ""];
  const detail = [isDegraded(node) ? "degraded" : state(node), cpu(node)].filter(Boolean).join(" · ");
  const content = {
    large: () => [h("b", {}, `${sign} ${node.name}`), h("span", {}, isOffline(node) ? state(node) : detail)],
    small: () => sign || cpu(node),
    tiny: () => sign,
  };
  // With many tiles, the keyboard goes by the table instead.
  const attributes = {
    href: `/nodes/${node.name}`,
    title: `${node.name}: ${condition(node)} ${cpu(node) ?? ""}`,
    tabindex: size !== "large" && -1,
  };
  return h("a", { class: `tile ${kind}`, ...attributes }, content[size]());
}

function tiles(nodes, groups) {
  const size = nodes.length <= 60 ? "large" : nodes.length <= 600 ? "small" : "tiny";
  const members = Map.groupBy(nodes, (node) => node.group);
  const names = [...new Set([...groups.map((group) => group.name), ...members.keys()])].filter((name) =>
    members.has(name),
  );
  const section = (name) =>
    h(
      "div",
      { class: members.get(name).length <= 4 && size === "large" ? "few" : "many" },
      h("h3", {}, name ?? "Not grouped yet", " ", faint(count(members.get(name).length, "node"))),
      h(
        "div",
        { class: `tiles ${size}` },
        members.get(name).map((node) => tile(node, size)),
      ),
    );
  const key = [
    ["load-0", "idle"],
    ["load-1", "to 25%"],
    ["load-2", "50%"],
    ["load-3", "75%"],
    ["load-4", "100%"],
    ["degraded", "degraded", "!"],
    ["offline", "offline", "×"],
    ["no-agent", "no agent"],
  ];
  const legend = h(
    "div",
    { class: "legend" },
    key.map(([kind, text, sign]) => h("span", {}, h("span", { class: `tile ${kind}` }, sign), text)),
  );
  return card(["Nodes by group ", faint("fastest first")], legend, h("div", { class: "groups" }, names.map(section)));
}

export function open(main) {
  const view = { nodes: [], sort: COLUMNS[0], reversed: false, rows: ROWS };
  const [top, list] = [stack(), h("div")];
  const change = (changes) => () => {
    Object.assign(view, changes());
    drawList();
  };
  const search = h("input", {
    type: "search",
    size: 32,
    placeholder: "Node, group, state or user",
    "aria-label": "Search the nodes",
    oninput: change(() => ({ rows: ROWS })),
  });
  const listCard = card("All nodes", h("div", { class: "controls" }, search), list);

  function drawList() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (node) =>
      words.every((word) =>
        `${node.name} ${node.group} ${condition(node)} ${users(node)}`.toLowerCase().includes(word),
      );
    const { key, kind } = view.sort;
    const compare =
      kind === "number" ? (a, b) => (key(b) ?? -1) - (key(a) ?? -1) : (a, b) => collator.compare(key(a), key(b));
    const rows = view.nodes.filter(matches).sort((a, b) => (view.reversed ? -1 : 1) * compare(a, b));
    const headings = COLUMNS.map((column) => {
      const sort = column === view.sort && (view.reversed === (kind === "number") ? "ascending" : "descending");
      const onclick = change(() => ({ sort: column, reversed: column === view.sort && !view.reversed }));
      return {
        ...column,
        sort,
        title: h("button", { onclick }, column.title, sort && (sort === "ascending" ? " ▲" : " ▼")),
      };
    });
    const more =
      rows.length > view.rows &&
      h("button", { onclick: change(() => ({ rows: view.rows * 4 })) }, `Show more of ${number(rows.length)}`);
    fill(list, rows.length > 0 ? table(headings, rows.slice(0, view.rows)) : note("No node matches."), more);
  }

  listCard.hidden = true;
  fill(main, top, listCard);
  return async () => {
    const [nodes, findings, { groups }] = await Promise.all([
      all("status", "nodes"),
      all("findings", "nodes"),
      get("groups"),
    ]);
    view.nodes = nodes;
    listCard.hidden = nodes.length === 0;
    fill(top, nodes.length === 0 ? firstNode() : [overview(nodes), findingsCard(findings), tiles(nodes, groups)]);
    drawList();
  };
}
