// Reads the API, with the token from the sign-in if there is one.

const TIMEOUT_MS = 8000;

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

export async function get(path, query = {}) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const url = `/api/v1/${path}?${new URLSearchParams(query)}`;
  const reply = await fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = await reply.json();
  if (!reply.ok) throw new Refusal(reply.status, body.detail);
  return body;
}

/** Every item of a list that comes in pages. */
export async function all(path, field) {
  const items = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await get(path, { limit: 1000, cursor });
    items.push(...page[field]);
    cursor = page.next_cursor;
  }
  return items;
}
