// Talks to the server, with the token from the sign-in if there is one. The token travels in a header
// and never in a cookie, so no other site can make the browser act with it.

const READ_TIMEOUT_MS = 8000;
const WRITE_TIMEOUT_MS = 180000;

/** The server's own answer that it will not do something. Any other error means that it was not reached. */
export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

/** A path is under /api/v1/. Empty values are left out of the query. */
async function request(path, query, body, read = (reply) => reply.json()) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
  const url = `/api/v1/${path}?${new URLSearchParams(given)}`;
  const reply = await fetch(url, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: token.get() ? { Authorization: `Bearer ${token.get()}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(body ? WRITE_TIMEOUT_MS : READ_TIMEOUT_MS),
  }).catch((error) => {
    throw new Error(error.name === "TimeoutError" ? "no reply came in time" : "it cannot be reached");
  });
  const isProblem = reply.headers.get("Content-Type") === "application/problem+json";
  if (isProblem) throw new Refusal(reply.status, (await reply.json()).detail);
  if (!reply.ok) throw new Error(`something in between, such as a proxy, answered HTTP ${reply.status}`);
  return read(reply).catch(() => {
    throw new Error("its reply was cut off, or came from something else");
  });
}

export const get = (path, query = {}) => request(path, query);
export const post = (path, body = {}, query = {}) => request(path, query, body);

const ROWS_A_PAGE = 50;

/** What a pager needs. Past the end of the rows it is the last page, as it is for the server. */
function place(wanted, total) {
  const pages = Math.max(1, Math.ceil(total / ROWS_A_PAGE));
  return { total, pages, page: Math.min(pages, Math.max(1, Number.parseInt(wanted, 10) || 1)) };
}

/** Has the server cut a table to one page. It gives the reply, and that page's place. */
export function getPage(path, query, wanted) {
  const read = async (reply) => [await reply.json(), place(wanted, Number(reply.headers.get("X-Total-Count")))];
  return request(path, { ...query, page: place(wanted, Number.MAX_SAFE_INTEGER).page }, null, read);
}

/** One page of rows that are all here, with its place. */
export function pageOf(all, wanted) {
  const found = place(wanted, all.length);
  return { ...found, rows: all.slice((found.page - 1) * ROWS_A_PAGE, found.page * ROWS_A_PAGE) };
}

export function save(blob, fileName) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

export const download = async (fileName, path, query, body) =>
  save(await request(path, query, body, (reply) => reply.blob()), fileName);

let metrics;

/** The metrics by name. It is read once. */
export async function catalogue() {
  metrics ??= new Map((await get("catalogue")).metrics.map((metric) => [metric.name, metric]));
  return metrics;
}

/**
 * The content, or else `explain` applied to the server's reason for refusing what was typed, so that the page keeps its
 * controls.
 */
export const unlessRefused = (content, explain) =>
  content.catch((error) => {
    if (error instanceof Refusal && [400, 409, 413, 422].includes(error.status)) return explain(error.message);
    throw error;
  });
