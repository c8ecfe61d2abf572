// One page of the nodes, as tiles and as a table, with its filters.

import { go } from "../address.js";
import { h } from "../dom.js";
import { bytes, closures, compact, cores, number, percent, state } from "../format.js";
import {
  bar,
  card,
  controls,
  faint,
  field,
  groupLink,
  menu,
  nodeLink,
  note,
  pager,
  sets,
  spaced,
  table,
  userLink,
} from "../parts.js";

const MOST_USERS = 5;
const STATES = [
  "idle",
  "busy",
  "offline",
  "no_agent",
  "powered_down",
  "planned_outage",
  "degraded",
  "unverified",
  "drained",
  "maintenance",
  "awaiting_test",
  "kept_out",
  "retired",
];
const isOffline = (node) => node.state === "offline" && node.silent_for_s !== null;
const isUnverified = (node) => node.unverified && node.state !== "retired";
const cpu = (node) => (Number.isFinite(node.cpu_percent) ? percent(node.cpu_percent / 100) : null);

function users(node) {
  if (node.users_hidden) return "hidden";
  const used = new Map(node.users.map((user) => [user.name, user.cpu_percent / 100]));
  const all = [...new Set([...used.keys(), ...node.gpus.flatMap((gpu) => gpu.users ?? []), ...node.logged_in])];
  const shown = all
    .slice(0, MOST_USERS)
    .map((name) => [userLink(name), used.get(name) >= 0.05 && faint(` ${cores(used.get(name))}`)]);
  return [spaced(shown, ", "), all.length > shown.length && ` and ${all.length - shown.length} more`];
}

const allColumns = (fastest, hasGpus) => [
  { title: "Node", order: "name", kind: "name", cell: (node) => nodeLink(node.name) },
  { title: "Group", order: "group", cell: (node) => node.group && groupLink(node.group) },
  {
    title: "Speed of a core",
    order: "speed",
    cell: ({ scores: { cpu_single: speed } }) => speed && bar(speed / fastest, compact(speed)),
  },
  {
    title: "Health",
    order: "health",
    cell: (node) => node.health && h("span", { class: node.health === "degraded" && "warn" }, node.health),
  },
  {
    title: "State",
    order: "state",
    cell: (node) =>
      h(
        "span",
        { class: isOffline(node) && "bad" },
        state(node),
        closures(node).map((words) => `, ${words}`),
        isUnverified(node) && ", unverified",
      ),
  },
  { title: "CPU", order: "cpu", kind: "number", cell: cpu },
  {
    title: "Free cores",
    order: "free_cores",
    kind: "number",
    cell: (node) => cpu(node) && `${node.free_cores} of ${node.usable_cores}`,
  },
  { title: "Free memory", order: "free_memory", kind: "number", cell: (node) => bytes(node.memory_free_bytes) },
  hasGpus && {
    title: "Free GPUs",
    order: "gpus",
    kind: "number",
    cell: (node) => (node.gpus.length > 0 ? `${node.free_gpus} of ${node.gpus.length}` : null),
  },
  { title: "Users", kind: "prose narrow", cell: users },
];

function sortable(column, view) {
  if (!column.order) return column;
  const isChosen = column.order === (view.sort ?? "name");
  const falls = column.kind === "number" || column.order === "speed";
  const sort = isChosen && (falls === Boolean(view.reverse) ? "ascending" : "descending");
  const onclick = () => go({ sort: column.order, reverse: isChosen && !view.reverse && "true" });
  return {
    ...column,
    sort,
    heading: h("button", { onclick }, column.title, sort && (sort === "ascending" ? " ▲" : " ▼")),
  };
}

/** Gives a name without the words that all these names begin and end with. */
function differingPart(names) {
  const words = names.map((name) => name.split(/(?=[-._])/));
  const most = Math.min(...words.map((all) => all.length)) - 1;
  const shared = (at, limit) => {
    let length = 0;
    while (length < limit && words.every((all) => all.at(at(length)) === words[0].at(at(length)))) length++;
    return length;
  };
  const end = names.length > 1 ? shared((index) => -1 - index, most) : 0;
  const start = names.length > 1 ? shared((index) => index, most - end) : 0;
  return (name) =>
    name
      .split(/(?=[-._])/)
      .slice(start, -end || undefined)
      .join("")
      .replace(/^[-._]/, "");
}

function tiles(nodes) {
  const shorten = differingPart(nodes.map((node) => node.name));
  const tile = (node) => {
    const load = node.state === "idle" ? 0 : 1 + Math.min(3, Math.floor(node.cpu_percent / 25));
    const [kind, detail] = isOffline(node)
      ? ["offline", "offline"]
      : node.out_of_service
        ? ["no-agent", closures(node)[0]]
        : node.health === "degraded"
          ? ["degraded", "degraded"]
          : [cpu(node) ? `load-${load}` : "no-agent", cpu(node) ?? state(node)];
    // The tiles are skipped by the keyboard, which uses the table instead.
    const attributes = {
      class: `tile ${kind}`,
      href: `/nodes/${node.name}`,
      title: node.name,
      tabindex: -1,
      "data-key": node.name,
    };
    return h("a", attributes, h("b", {}, shorten(node.name)), h("span", {}, detail));
  };
  return h("div", { class: "tiles" }, nodes.map(tile));
}

export function nodeList(nodes, place, view, summary) {
  const anyOf = (names) => [["", "any"], ...names.map((name) => [name, name])];
  const states = anyOf(STATES).map(([value, text]) => [value, text.replace("_", " ")]);
  const filters = controls(
    menu("Group", anyOf(summary.groups), view.group ?? "", sets("group")),
    menu("State", states, view.state ?? "", sets("state")),
    field("User", view.user, { size: 12, ...sets("user") }),
    (view.search || view.group || view.state || view.user) && h("a", { href: "/" }, "Show the whole fleet"),
  );
  const headings = allColumns(summary.fastest_core, summary.gpus > 0).map((column) => sortable(column, view));
  const list = place.total > 0 ? [tiles(nodes), table(headings, nodes), pager(place)] : note("No node matches.");
  return card(["Nodes ", faint(number(place.total))], filters, list);
}
