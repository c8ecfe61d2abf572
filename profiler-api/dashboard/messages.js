// The message that answers an action. It is removed on the next action, and a success also goes by itself after a time.

import { fill, h } from "./dom.js";
import { withCode } from "./parts.js";

const GOOD_NEWS_MS = 10000;
const box = document.querySelector("#result");
let timer;

/** With `about`, only a message about that is removed. */
export function clearResult(about) {
  if (about && box.dataset.about !== about) return;
  clearTimeout(timer);
  fill(box);
}

/** `kind` is "done", "failed" or "waiting". */
export function showResult(kind, text, about = "") {
  clearResult();
  box.dataset.about = about;
  const close = h("button", { type: "button", onclick: () => clearResult() }, "Close");
  fill(box, h("p", { class: kind }, h("span", {}, withCode(text)), close));
  if (kind === "done") timer = setTimeout(() => clearResult(), GOOD_NEWS_MS);
}

for (const event of ["input", "submit", "navigate"]) addEventListener(event, () => clearResult(), { capture: true });
