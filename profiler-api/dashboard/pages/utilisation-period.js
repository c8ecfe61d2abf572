// Chooses a period: recent hours or days, a week, a month, or any days. Dates are in UTC.

import { go } from "../address.js";
import { h } from "../dom.js";
import { field, form, menu } from "../parts.js";

const RECENT = [
  ["6h", "the last 6 hours"],
  ["24h", "the last 24 hours"],
  ["7d", "the last 7 days"],
  ["30d", "the last 30 days"],
];
const WEEKS = 5;
const MONTHS = 14;
const DAY_MS = 86400000;

const isDate = (text) => /^\d{4}-\d\d-\d\d$/.test(text ?? "") && !Number.isNaN(Date.parse(text));
const daysAfter = (date, days) => new Date(new Date(date).getTime() + days * DAY_MS).toISOString().slice(0, 10);
const written = (date, parts) => new Date(date).toLocaleDateString([], { ...parts, timeZone: "UTC" });

function weeks(now) {
  return Array.from({ length: WEEKS }, (_, back) => {
    const monday = daysAfter(now, -((now.getUTCDay() + 6) % 7) - 7 * back);
    const [first, last] = [monday, daysAfter(monday, 6)].map((day) =>
      written(day, { weekday: "short", month: "short", day: "numeric" }),
    );
    return [`${monday} to ${daysAfter(monday, 7)}`, `${first} to ${last}`];
  });
}

function months(now) {
  return Array.from({ length: MONTHS }, (_, back) => {
    const start = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back));
    return [start.toISOString().slice(0, 7), written(start, { month: "long", year: "numeric" })];
  });
}

/** The period, as part of a file's name. */
export function periodName({ since, until, month }) {
  if (month) return month;
  const last = isDate(until) ? daysAfter(until, -1) : (until ?? daysAfter(Date.now(), 0));
  return `${since}-to-${last}`.replaceAll(/[^\w-]/g, "-");
}

export function periodControls({ since, until, month }) {
  const choose = ({ target: { value } }) => {
    const [from, to] = value.split(" to ");
    go(
      /^\d{4}-\d\d$/.test(value) ? { since: null, until: null, month: value } : { since: from, until: to, month: null },
    );
  };
  // The API's `until` is the first moment after the period.
  const showDays = ({ first, last }) => go({ month: null, since: first, until: daysAfter(last, 1) });
  const day = (label, name, value) => field(label, value, { name, type: "date", required: true, max: "9998-12-31" });
  const [now, chosen] = [new Date(), month ?? (until ? `${since} to ${until}` : since)];
  const options = [...RECENT, ...weeks(now), ...months(now)];
  if (isDate(until) && options.every(([value]) => value !== chosen)) options.push([chosen, "the chosen days"]);
  return form(
    showDays,
    h(
      "div",
      { class: "controls" },
      menu("Period", options, chosen, { onchange: choose }),
      day("or from", "first", isDate(since) ? since : ""),
      day("to", "last", isDate(until) ? daysAfter(until, -1) : ""),
      h("button", {}, "Show these days"),
    ),
  );
}
