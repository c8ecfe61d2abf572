// What is labelled, pending, unmatched or halted.

import { get } from "../api.js";
import { card, fill, h, nodeLink, note, table, totals } from "../dom.js";
import { number, time } from "../format.js";

const MOST_NAMES = 100;

function names(title, all, show) {
  const more = all.length > MOST_NAMES && `and ${all.length - MOST_NAMES} more`;
  return (
    all.length > 0 &&
    card(
      title,
      h(
        "p",
        {},
        all.slice(0, MOST_NAMES).map((name) => [show(name), " "]),
        more,
      ),
    )
  );
}

function list(title, rows, heading, describe) {
  const headings = [
    { title: "Node", cell: (row) => row.node },
    { title: heading, kind: "prose", cell: describe },
  ];
  return rows.length > 0 && card(title, table(headings, rows));
}

function change({ labels, taint, gate }) {
  const each = Object.entries(labels).map(([key, value]) =>
    value === null ? `−${key.split("/").pop()}` : `${key.split("/").pop()}=${value}`,
  );
  const taints = [taint !== null && (taint ? "+taint" : "−taint"), gate && (gate === "held" ? "hold" : "release")];
  return h("code", {}, [...each, ...taints.filter(Boolean)].join(" "));
}

function draw(report, prefix) {
  const { halted, unreachable, pruned } = report;
  const mode = unreachable
    ? "unreachable"
    : halted
      ? "halted"
      : pruned
        ? "paused"
        : report.dry_run
          ? "dry run"
          : "labelling";
  const confirm = h("pre", {}, `profiler labels confirm ${halted?.plan ?? ""}`.trim());
  return [
    totals(
      [
        "Labeller",
        mode,
        report.checked_at ? `checked ${time(report.checked_at)}` : "not checked yet",
        (unreachable || halted) && "bad",
      ],
      ["Up to date", number(report.labelled), `under ${prefix}/`],
      ["Pending", number(report.pending_count), "Nodes whose labels differ"],
      ["No profile", number(report.unprofiled.length), "Nodes with no labels of their own"],
      ["Unmatched", number(report.unmatched.length), "profiled, but no such Node"],
    ),
    unreachable && card("Kubernetes cannot be reached", h("p", {}, unreachable)),
    halted &&
      card(
        "A mass change is halted",
        h("p", {}, `${halted.changing} of ${halted.labelled} labelled Nodes would change. If that is right, run:`),
        confirm,
      ),
    pruned && card("Labelling is paused since a prune", confirm),
    list(
      "Errors",
      Object.entries(report.errors).map(([node, error]) => ({ node, error })),
      "Error",
      (row) => row.error,
    ),
    list(
      "Held at the start-up gate",
      Object.entries(report.held).map(([node, reason]) => ({ node, reason })),
      "Reason",
      (row) => row.reason,
    ),
    names("Waiting at the start-up gate", report.gated, (name) => name),
    list("Ambiguous, and so left alone", report.ambiguous, "Could be", (row) => row.candidates.join(" or ")),
    list(
      report.pending_count > report.pending.length ? `Pending: the first ${report.pending.length}` : "Pending",
      report.pending,
      "Change",
      change,
    ),
    names("Nodes with no profile", report.unprofiled, (name) => name),
    names("Profiled nodes that match no Node", report.unmatched, nodeLink),
  ];
}

export function open(main) {
  const off = card(
    "This server does not label Kubernetes",
    note("To see what it would do, start it with:"),
    h("pre", {}, "profiler-api serve --kube-dry-run"),
  );
  return async () => {
    const { kubernetes, prefix } = await get("labels", { limit: 1, review: false });
    fill(main, kubernetes ? draw(kubernetes, prefix) : off);
  };
}
