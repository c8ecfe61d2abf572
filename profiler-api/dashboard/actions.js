// What an admin can do. Each action shows the server's own answer.

import { redraw } from "./address.js";
import { post, Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { clearResult, showResult } from "./messages.js";
import { button, controls, failure, field, form } from "./parts.js";

export const viewer = { isAdmin: false };

function inWords(error) {
  if (error instanceof Refusal) return `The server refused: ${error.message}.`;
  return `It is not known whether this was done, since ${error.message}. See Events.`;
}

/** Asks a question, and gives the dialog's fields to `agree`. If that fails, the dialog stays open with what was typed. */
export function ask(label, agree, question, ...fields) {
  const dialog = document.querySelector("dialog");
  const [outcome, yes] = [h("div"), h("button", { class: "primary" }, label)];
  const submit = async (values) => {
    if (yes.ariaDisabled === "true") return;
    yes.ariaDisabled = "true";
    fill(outcome, h("p", {}, "Waiting for the server…"));
    try {
      await agree(values);
      if (yes.isConnected) dialog.close();
    } catch (error) {
      if (dialog.open && yes.isConnected) fill(outcome, failure(inWords(error)));
      else showResult("failed", inWords(error));
    }
    yes.ariaDisabled = "false";
  };
  const buttons = controls(
    button("Cancel", () => dialog.close()),
    yes,
  );
  dialog.replaceChildren(form(submit, h("p", { id: "question" }, question), fields, outcome, buttons));
  dialog.oninput = () => fill(outcome);
  clearResult();
  dialog.showModal();
}

/** A button for admins alone. With a `question`, it asks first and passes the dialog's fields to `send`. */
export function action(label, send, question, ...fields) {
  const carryOut = async (values) => {
    try {
      showResult("done", (await send(values)).message, label);
    } finally {
      redraw();
    }
  };
  const atOnce = () => {
    showResult("waiting", "Waiting for the server…");
    carryOut({}).catch((error) => showResult("failed", inWords(error)));
  };
  return viewer.isAdmin && button(label, question ? () => ask(label, carryOut, question, ...fields) : atOnce);
}

const command = (name, nodes, terms = {}) => post("node-commands", { action: name, nodes, ...terms });
const named = (nodes) => (nodes.length === 1 ? nodes[0] : `these ${count(nodes.length, "node")}`);
const line = (...content) => h("p", {}, content);

export const reprofile = (nodes) => action("Reprofile", () => command("reprofile", nodes));

export const accept = (nodes) =>
  action(
    "Accept",
    () => command("accept", nodes),
    `Accept ${named(nodes)}? The present scores become the baseline, and groups may change. This cannot be undone.`,
  );

export const retire = (nodes) =>
  action(
    "Retire",
    () => command("retire", nodes),
    `Retire ${named(nodes)}? A retired node loses its group and its labels, and keeps its past. It returns with its next profile, or when you return it.`,
  );

export const maintenance = (nodes) =>
  action(
    "Maintenance",
    ({ reason, period }) => command("maintenance", nodes, { reason, for: period || null }),
    `Take ${named(nodes)} out of service? Until you return it, such a node raises no alert. It is also drained in Slurm or tainted in Kubernetes, where that is turned on.`,
    line(field("Reason", "", { name: "reason", required: true, maxlength: 200, size: 40 })),
    line(field("Raise an alert after", "", { name: "period", placeholder: "4h", size: 8 })),
  );

export const bringBack = (nodes) =>
  action(
    "Return",
    ({ now }) => command("return", nodes, { now: Boolean(now) }),
    `Return ${named(nodes)} to service? A node takes work again after a good profile.`,
    line(h("label", {}, h("input", { type: "checkbox", name: "now" }), " Skip the profile")),
  );

export const burnIn = (nodes) =>
  action(
    "Burn in",
    ({ period }) => command("burn_in", nodes, { for: period }),
    `Run ${named(nodes)} at full load, and check every result? The node must be idle.`,
    line(field("For", "1h", { name: "period", required: true, size: 8 })),
  );

export const stopBurnIn = (nodes) => action("Stop the burn-in", () => command("stop_burn_in", nodes));

export const TEST_NETWORK = "Test the network";

export const testNetwork = () =>
  action(
    TEST_NETWORK,
    () => post("network/test"),
    "Test the network now? Each idle node that allows it fills its link for a few seconds.",
  );
