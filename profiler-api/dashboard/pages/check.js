// Holds nodes to a specification, as `profiler check` does.

import { ask } from "../actions.js";
import { go, parameters, redraw } from "../address.js";
import { download, get, pageOf, post, save, unlessRefused } from "../api.js";
import { h } from "../dom.js";
import { count, time } from "../format.js";
import { showResult } from "../messages.js";
import { answer, button, card, controls, failure, field, form, nodeLink, note, pager, table } from "../parts.js";

const EXAMPLE = 'cores = 64\nmemory = "512G"\n\n[scores]\ncpu_flops = 2500';
const SPEC_FILE = "specification.toml";

/** The last check, as a promise. It is made again only on request, since it reads every node. */
let last = null;

const checked = () => ({ spec: parameters().spec ?? "", nodes: parameters().nodes ?? "" });

/** What has been typed and not checked yet. It outlasts Back and a reload, but hides no link to another check. */
const draft = {
  get() {
    const { values, over } = JSON.parse(sessionStorage.getItem("check")) ?? {};
    return [over, ""].includes(checked().spec) ? values : null;
  },
  set: (values) => sessionStorage.setItem("check", JSON.stringify({ values, over: checked().spec })),
};
const typed = () => draft.get() ?? checked();
const isUnchecked = () => typed().spec !== checked().spec || typed().nodes !== checked().nodes;

function check({ spec, nodes }) {
  if (last?.spec !== spec || last?.nodes !== nodes) {
    const asked = post("check", { spec, nodes }).then((report) => ({ report }));
    last = { spec, nodes, outcome: unlessRefused(asked, (refusal) => ({ refusal })) };
    last.outcome.catch(() => {
      last = null;
    });
  }
  return last.outcome;
}

function result({ report, refusal }, request, page) {
  if (refusal) return card("Nothing was checked", failure(refusal));
  const failed = report.nodes.filter((node) => !node.passed).length;
  const rows = report.nodes
    .toSorted((a, b) => a.passed - b.passed)
    .flatMap((node) => (node.passed ? [node] : node.failures.map((shortfall) => ({ ...node, ...shortfall }))));
  const headings = [
    { title: "Node", cell: (row) => (row.found?.startsWith("missing") ? row.name : nodeLink(row.name)) },
    { title: "Serial number", cell: (row) => row.serial },
    { title: "Verdict", cell: (row) => (row.passed ? "passed" : h("span", { class: "bad" }, `failed: ${row.item}`)) },
    { title: "Expected", kind: "prose narrow", cell: (row) => row.expected },
    { title: "Found", kind: "prose narrow", cell: (row) => row.found },
  ];
  // The server checks the nodes again for the report, so the page does too, and the two agree.
  const saveReport = () =>
    download(`acceptance-report-${report.checked_at.slice(0, 10)}.html`, "check/html", {}, request).then(
      () => {
        last = null;
        redraw();
      },
      (error) => showResult("failed", `No report was saved: ${error.message}.`),
    );
  const list = request.nodes.trim();
  const nodes = ["", "all"].includes(list.toLowerCase()) ? "" : ` '${list.replaceAll("'", "")}'`;
  const [all, shown] = [count(report.nodes.length, "node"), pageOf(rows, page)];
  return answer(
    failed ? `Failed: ${failed} of ${all}` : `Passed: ${all}`,
    table(headings, shown.rows, (row) => `${row.name} ${row.item}`),
    pager(shown),
    controls(button("Save the report for the vendor", saveReport)),
    note(
      `Checked at ${time(report.checked_at)}. In a terminal: `,
      h("code", {}, `profiler check ${SPEC_FILE}${nodes}`),
    ),
  );
}

function replaceDraft(values) {
  draft.set(values);
  for (const [name, value] of Object.entries(typed())) document.querySelector(`[name=${name}]`).value = value;
  redraw();
}

async function copyFrom({ node }) {
  try {
    const { spec } = await get(`nodes/${encodeURIComponent(node.trim())}/specification`);
    const replace = () => replaceDraft({ ...typed(), spec });
    if ([checked().spec, spec, ""].includes(typed().spec)) replace();
    else ask("Replace", replace, `Replace the specification that you have typed with that of ${node}?`);
  } catch (error) {
    showResult("failed", `No specification was written: ${error.message}.`);
  }
}

function editor() {
  const submit = (values) => {
    last = null;
    draft.set(null);
    go({ ...values, spec: values.spec.replaceAll("\r\n", "\n") });
  };
  const oninput = ({ target }) => {
    draft.set({ ...typed(), [target.name]: target.value });
    redraw();
  };
  const attributes = { name: "spec", required: true, rows: 10, placeholder: EXAMPLE, "aria-label": "Specification" };
  return form(
    submit,
    h("textarea", { ...attributes, value: typed().spec, oninput }, typed().spec),
    controls(
      field("Nodes", typed().nodes, { name: "nodes", placeholder: "all, or n[1-20]", oninput }),
      h("button", { class: "primary" }, "Check"),
      typed().spec && button("Save the specification", () => save(new Blob([typed().spec]), SPEC_FILE)),
      isUnchecked() && checked().spec && button("Discard the changes", () => replaceDraft(null)),
    ),
  );
}

export async function draw({ page }) {
  const request = checked();
  const outcome = request.spec && !isUnchecked() && (await check(request));
  const source = controls(
    field("Start from a good node", "", { name: "node", required: true }),
    h("button", {}, "Write its specification"),
  );
  return [
    card(
      "Check a delivery",
      note("Hold new nodes to what was ordered: their parts, and their measured speed."),
      form(copyFrom, source),
      editor(),
    ),
    isUnchecked() ? note("What you have typed has not been checked yet.") : outcome && result(outcome, request, page),
  ];
}
