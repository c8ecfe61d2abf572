// What an admin can do. Each action shows the server's own answer.

import { redraw } from "./address.js";
import { post, Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { button, controls, field, form } from "./parts.js";

export const viewer = { isAdmin: false };

export function showResult(kind, text) {
  const box = document.querySelector("#result");
  fill(
    box,
    h(
      "p",
      { class: kind },
      h("span", {}, text),
      button("Close", () => fill(box)),
    ),
  );
}

/** Resolves to the values of the dialog's fields, or to null if it is cancelled. */
function ask(label, question) {
  const dialog = document.querySelector("dialog");
  return new Promise((resolve) => {
    const agree = (values) => {
      resolve(values);
      dialog.close();
    };
    const buttons = controls(
      button("Cancel", () => dialog.close()),
      h("button", { class: "primary" }, label),
    );
    dialog.replaceChildren(form(agree, question, buttons));
    dialog.onclose = () => resolve(null);
    dialog.showModal();
  });
}

/** A button for admins alone. With a `question`, it asks first and passes the dialog's fields to `send`. */
export function action(label, send, ...question) {
  const run = async () => {
    const values = question.length > 0 ? await ask(label, question) : {};
    if (!values) return;
    showResult("", "Waiting for the server…");
    try {
      showResult("done", (await send(values)).message);
    } catch (error) {
      const unsure = `It is not known whether this was done, since ${error.message}. See Events.`;
      showResult("failed", error instanceof Refusal ? `The server refused: ${error.message}.` : unsure);
    }
    redraw();
  };
  return viewer.isAdmin && button(label, run);
}

export const reprofile = (name) => action("Reprofile", () => post(`nodes/${name}/reprofile`));

export const accept = (name) =>
  action(
    "Accept",
    () => post(`nodes/${name}/accept`),
    h(
      "p",
      {},
      `Accept ${name} as it is now? Its present scores become its baseline, and it may move to another group. This cannot be undone.`,
    ),
  );

export const retire = (name) =>
  action(
    "Retire",
    () => post(`nodes/${name}/retire`),
    h(
      "p",
      {},
      `Retire ${name}? It loses its group and its labels. Its past is kept, and it returns with its next profile or when you return it.`,
    ),
  );

export const maintenance = (name) =>
  action(
    "Maintenance",
    ({ reason, period }) =>
      post("node-commands", { action: "maintenance", nodes: [name], reason, for: period || null }),
    h("p", {}, `Take ${name} out of service? It gets no new work and raises no alert until you return it.`),
    h("p", {}, field("Reason", "", { name: "reason", required: true, maxlength: 200, size: 40 })),
    h("p", {}, field("Raise an alert after", "", { name: "period", placeholder: "4h", size: 8 })),
  );

export const bringBack = (name) =>
  action(
    "Return",
    ({ now }) => post("node-commands", { action: "return", nodes: [name], now: Boolean(now) }),
    h("p", {}, `Return ${name} to service? It takes work again after a good profile.`),
    h("p", {}, h("label", {}, h("input", { type: "checkbox", name: "now" }), " Skip the profile")),
  );

export const testNetwork = () =>
  action(
    "Test the network",
    () => post("network/test"),
    h("p", {}, "Test the network now? Each idle node that allows it fills its link for a few seconds."),
  );
