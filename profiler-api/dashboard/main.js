// Chooses the page, keeps it fresh, and says so when it is not.

import { viewer } from "./actions.js";
import { go, parameters, redraw } from "./address.js";
import { get, Refusal, token } from "./api.js";
import { fill, h } from "./dom.js";
import { card, controls, failure, field, form, note, PURPOSE } from "./parts.js";

const REFRESH_MS = 5000;
const ANSWER = "[role=alert], [data-answer]";
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
const loading = document.querySelector("#loading");
const search = document.querySelector("#search");
const [, section, name] = location.pathname.split("/");
const page = await import(`./pages/${{ "": "fleet", nodes: "node" }[section] ?? section}.js`);

const state = { latestDraw: 0, timer: null, freshAt: null, isSigningIn: false, knowsViewer: false, reveal: null };

/** Replaces the page's content, and with it whatever belonged to the old. */
function show(...content) {
  const title = document.title.split(" · ")[0];
  fill(main, section !== "nodes" && h("h1", { class: "unseen" }, title), content);
  showLoading(false);
  if (!main.querySelector(".chart:hover")) document.querySelector("#tip").hidden = true;
}

function showLoading(isLoading) {
  main.setAttribute("aria-busy", isLoading);
  loading.hidden = !isLoading;
}

/** Brings what someone has asked for into view: the part that they named, or else an error or an answer. */
function reveal() {
  if (state.reveal === null) return;
  const named = state.reveal && main.querySelector(state.reveal);
  (named || main.querySelector(ANSWER))?.scrollIntoView({ block: named ? "start" : "nearest" });
  state.reveal = null;
}

function navigate({ detail }) {
  state.reveal = detail ?? "";
  showLoading(!state.isSigningIn);
  draw();
}

function setUpHeader() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("theme") ?? "";
  document.querySelector("#theme").onclick = () => {
    const isDark = root.dataset.theme
      ? root.dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = isDark ? "light" : "dark";
    localStorage.setItem("theme", root.dataset.theme);
  };
  const link = [...document.querySelectorAll("nav a")].find((each) => each.pathname === `/${section}`);
  link?.setAttribute("aria-current", "page");
  document.title = `${link?.textContent ?? name} · Cluster Profiler`;

  const account = document.querySelector("#account");
  account.textContent = token.get() ? "Sign out" : "Sign in";
  account.onclick = () => {
    if (!token.get()) return signIn();
    sessionStorage.clear();
    location.reload();
  };
  search.oninput = () => section === "" && go({ search: search.value }, { replace: Boolean(parameters().search) });
  search.onkeydown = (event) => {
    if (event.key === "Enter" && section !== "") location.assign(`/?${new URLSearchParams({ search: search.value })}`);
  };
  // The page arrives with these disabled, since a click or a letter would have been lost until now.
  for (const control of document.querySelectorAll(".tools > *")) control.disabled = false;
}

function signIn(reason) {
  state.isSigningIn = true;
  const submit = (values) => {
    token.set(values.token.trim());
    location.reload();
  };
  const input = field("Token", "", { name: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*" });
  show(
    card(
      "Sign in",
      h("p", {}, PURPOSE),
      reason && failure(reason),
      form(submit, controls(input, h("button", { class: "primary" }, "Use this token"))),
      note(
        "On a terminal, the server prints a link that signs you in. Otherwise an admin makes a token with: profiler-api token issue reader NAME, or admin in place of reader. It is kept until this tab closes.",
      ),
    ),
  );
  main.querySelector("input").focus();
}

function showTrouble(message) {
  trouble.hidden = !message;
  trouble.textContent = message;
  main.classList.toggle("stale", Boolean(message));
}

function showError(error) {
  if (!(error instanceof Refusal) || error.status >= 429) {
    const age = state.freshAt ? ` What you see is from ${state.freshAt.toLocaleTimeString()}.` : "";
    loading.hidden = true;
    return showTrouble(`The server is not answering: ${error.message}.${age} Trying again.`);
  }
  showTrouble("");
  if (error.status === 401) {
    token.forget();
    setUpHeader();
    return signIn(error.message);
  }
  const title = { 403: "This token may not see that", 404: "Not found" }[error.status] ?? "That cannot be shown";
  show(card(title, failure(error.message), location.search && h("a", { href: location.pathname }, "Start again")));
}

/** A page's `draw` takes the address's parameters and the name in its path, and returns all its content. */
async function draw() {
  clearTimeout(state.timer);
  if (state.isSigningIn || (document.hidden && state.freshAt)) return;
  const turn = ++state.latestDraw;
  const isLatest = () => turn === state.latestDraw && !state.isSigningIn;
  if (section === "" && search.value !== (parameters().search ?? "")) search.value = parameters().search ?? "";
  try {
    if (token.get() && !state.knowsViewer) viewer.isAdmin = (await get("tokens/self")).role === "admin";
    state.knowsViewer = true;
    const content = await page.draw(parameters(), name);
    if (!isLatest()) return;
    show(content);
    state.freshAt = new Date();
    main.dataset.ready = "true";
    showTrouble("");
  } catch (error) {
    if (!isLatest()) return;
    showError(error);
  }
  reveal();
  state.timer = setTimeout(draw, REFRESH_MS);
}

// The link that `profiler-api serve` or `demo` prints signs in. A fragment is never sent, so no proxy logs it.
if (location.hash.startsWith("#token=")) {
  token.set(location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname + location.search);
}
addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
document.querySelector("#demo").hidden = document.body.dataset.demo !== "true";
setUpHeader();
addEventListener("redraw", draw);
addEventListener("navigate", navigate);
addEventListener("popstate", () => {
  if (location.hash) return;
  // A choice that Back has undone may never have been drawn, so drawing again would not undo it.
  for (const control of main.querySelectorAll("input, select")) control.value = control.getAttribute("value") ?? "";
  dispatchEvent(new CustomEvent("navigate"));
});
document.addEventListener("visibilitychange", redraw);
// The back/forward cache would bring this page back as it is, even after a sign-out.
addEventListener("pagehide", () => {
  state.latestDraw++;
  for (const part of [main, document.querySelector("#result")]) part.replaceChildren();
});
addEventListener("pageshow", (event) => event.persisted && location.reload());
if (document.body.dataset.reads === "token" && !token.get()) signIn();
else navigate({});
