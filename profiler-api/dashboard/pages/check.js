// Holds nodes to a specification, as `profiler check` does.

import { showResult } from "../actions.js";
import { go } from "../address.js";
import { get, post, Refusal } from "../api.js";
import { h } from "../dom.js";
import { count, time } from "../format.js";
import { card, controls, field, form, nodeLink, note, pager, table } from "../parts.js";

const ROWS = 50;
const EXAMPLE = 'cores = 64\nmemory = "512G"\n\n[scores]\ncpu_flops = 2500';

/** The last check. It is made again only on request, since it reads every node. */
let last = null;

async function check(spec, nodes) {
  if (last?.spec === spec && last?.nodes === nodes) return last;
  try {
    last = { spec, nodes, report: await post("check", { spec, nodes }) };
  } catch (error) {
    if (!(error instanceof Refusal && [409, 422].includes(error.status))) throw error;
    last = { spec, nodes, error };
  }
  return last;
}

function result({ report, error }, wanted) {
  if (error) return card("Nothing was checked", h("p", { class: "bad" }, error.message));
  const failed = report.nodes.filter((node) => !node.passed).length;
  const rows = report.nodes
    .toSorted((a, b) => a.passed - b.passed)
    .flatMap((node) => (node.passed ? [node] : node.failures.map((failure) => ({ ...node, ...failure }))));
  const pages = Math.ceil(rows.length / ROWS);
  const page = Math.min(Number(wanted) || 1, pages);
  const headings = [
    { title: "Node", cell: (row) => (row.found?.startsWith("missing") ? row.name : nodeLink(row.name)) },
    { title: "Serial number", cell: (row) => row.serial },
    { title: "Verdict", cell: (row) => (row.passed ? "passed" : h("span", { class: "bad" }, `failed: ${row.item}`)) },
    { title: "Expected", kind: "prose narrow", cell: (row) => row.expected },
    { title: "Found", kind: "prose narrow", cell: (row) => row.found },
  ];
  const all = count(report.nodes.length, "node");
  return card(
    failed ? `Failed: ${failed} of ${all}` : `Passed: ${all}`,
    table(headings, rows.slice((page - 1) * ROWS, page * ROWS), (row) => `${row.name} ${row.item}`),
    pager({ page, pages, total: rows.length }),
    note(`Checked at ${time(report.checked_at)}. For a page to send to a vendor, run: profiler check SPEC --html FILE`),
  );
}

async function copyFrom({ node }) {
  try {
    const { spec } = await get(`nodes/${encodeURIComponent(node.trim())}/specification`);
    document.querySelector("textarea").value = spec;
  } catch (error) {
    showResult("failed", `No specification was written: ${error.message}.`);
  }
}

export async function draw({ spec, nodes, page }) {
  const submit = (values) => {
    last = null;
    go(values);
  };
  const text = h(
    "textarea",
    { name: "spec", required: true, rows: 10, placeholder: EXAMPLE, "aria-label": "Specification", "data-key": spec },
    spec,
  );
  return [
    card(
      "Check a delivery",
      form(
        copyFrom,
        controls(
          field("Start from a good node", "", { name: "node", required: true }),
          h("button", {}, "Write its specification"),
        ),
      ),
      form(
        submit,
        text,
        controls(
          field("Nodes", nodes, { name: "nodes", placeholder: "all, or n[1-20]" }),
          h("button", { class: "primary" }, "Check"),
        ),
      ),
    ),
    spec && result(await check(spec, nodes), page),
  ];
}
