// Chooses the page, keeps it fresh, and says so when it is not.

import { Refusal, token } from "./api.js";
import { card, fill, h, note } from "./dom.js";

const REFRESH_MS = 5000;
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
const [, section, name] = location.pathname.split("/");

function setUpHeader() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  document.querySelector("#theme").addEventListener("click", () => {
    const isDark = root.dataset.theme
      ? root.dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = isDark ? "light" : "dark";
    localStorage.setItem("theme", root.dataset.theme);
  });
  const link = [...document.querySelectorAll("nav a")].find((each) => each.pathname === location.pathname);
  link?.setAttribute("aria-current", "page");
  document.title = `${link?.textContent ?? name} · Cluster Profiler`;
  const signOut = document.querySelector("#sign-out");
  signOut.hidden = !token.get();
  signOut.addEventListener("click", () => {
    token.forget();
    location.reload();
  });
}

function signIn(reason) {
  const input = h("input", {
    type: "password",
    required: true,
    size: 40,
    pattern: "\\s*[!-~]+\\s*",
    autocomplete: "off",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    token.set(input.value.trim());
    location.reload();
  };
  const form = h("form", { class: "controls", onsubmit }, h("label", {}, "Token ", input), h("button", {}, "Sign in"));
  const help = note("An admin makes one with: profiler-api token issue reader NAME. It is kept until this tab closes.");
  fill(main, card("Sign in", reason && h("p", { class: "bad", role: "alert" }, reason), form, help));
  input.focus();
}

function showTrouble(message) {
  trouble.hidden = !message;
  trouble.textContent = message;
  main.classList.toggle("stale", Boolean(message));
}

/** A page builds its fixed parts once, and returns the function that fetches and draws the rest. */
async function run() {
  const page = await import(`./pages/${{ "": "fleet", nodes: "node" }[section] ?? section}.js`);
  const refresh = page.open(main, name);
  let freshAt = null;
  for (;;) {
    try {
      // Drawing again would take a selection from under someone, so that gets one turn's grace.
      const isCopying = !getSelection().isCollapsed && Date.now() - freshAt < 2 * REFRESH_MS;
      if (!isCopying) {
        await refresh();
        freshAt = new Date();
      }
      main.dataset.ready = "true";
      showTrouble("");
    } catch (error) {
      if (error instanceof Refusal && [400, 401, 403, 404].includes(error.status)) {
        showTrouble("");
        if (error.status === 400 || error.status === 404) return fill(main, card("Not found", note(error.message)));
        token.forget();
        return signIn(error.message);
      }
      const age = freshAt ? ` What you see is from ${freshAt.toLocaleTimeString()}.` : "";
      showTrouble(`The server is not answering: ${error.message}.${age} Trying again.`);
    }
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden)
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
  }
}

setUpHeader();
if (document.body.dataset.reads === "token" && !token.get()) signIn();
else run();
