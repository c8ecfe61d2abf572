// Line, scatter and bar charts in SVG. A series differs from the next in shape as well as colour.

import { h, note, svg } from "./dom.js";
import { compact } from "./format.js";

export const MOST_SERIES = 7;
const MARGIN = { left: 56, right: 20, top: 26, bottom: 42 };
const MINUTE = 60e3;
const TIME_STEPS = [1, 2, 5, 15, 30, 60, 180, 360, 720, 1440, 2880, 10080, 20160, 43200, 131400, 525600];

// A circle, a square, a triangle, a diamond and a wedge, each drawn from its centre.
const SHAPES = [
  "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "m-3.5-3.5h7v7h-7z",
  "m0-5l4.5 8h-9z",
  "m0-5l5 5l-5 5l-5-5z",
  "m0 5l4.5-8h-9z",
];

const series = (index) => `series-${index % MOST_SERIES}`;
const extent = (values) =>
  values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);
const multiples = (low, high, step) =>
  Array.from(
    { length: Math.floor(high / step + 1e-9) - Math.ceil(low / step) + 1 },
    (_, i) => (Math.ceil(low / step) + i) * step,
  );

function roundStep(span) {
  const power = 10 ** Math.floor(Math.log10(span / 4));
  return [1, 2, 2.5, 5, 10].map((factor) => factor * power).find((step) => span / step <= 5);
}

/** An axis from zero, or from below it, to a round number. */
function linear(values, title, least = 0) {
  const [low, high] = extent([0, least, ...values]);
  const step = roundStep(high - low || 1);
  const [from, to] = [Math.floor(low / step) * step, Math.ceil(high / step) * step || step];
  return { title, at: (v) => (v - from) / (to - from), ticks: multiples(from, to, step).map((v) => [v, compact(v)]) };
}

/** Scores are compared as ratios, so equal distances are equal ratios. */
function logarithmic(values, title) {
  const [low, high] = extent(values);
  const room = Math.max(1.08, (high / low) ** 0.1);
  const [from, to] = [low / room, high * room];
  const powers = multiples(Math.floor(Math.log10(from)), Math.log10(to), 1).map((power) => 10 ** power);
  const sparse = powers.flatMap((power) => (to / from > 300 ? [1] : [1, 2, 5]).map((factor) => factor * power));
  const ticks = (to / from > 6 ? sparse : multiples(from, to, roundStep(to - from))).filter(
    (v) => v >= from && v <= to,
  );
  return { title, at: (v) => Math.log(v / from) / Math.log(to / from), ticks: ticks.map((v) => [v, compact(v)]) };
}

function timeline(values) {
  const [low, high] = extent(values);
  const [from, to] = [Math.min(low, high - 2 * MINUTE), high];
  const step = (TIME_STEPS.find((minutes) => (to - from) / (minutes * MINUTE) <= 5) ?? 5e6) * MINUTE;
  const byDay = { month: "short", day: "numeric", year: step > 2e10 ? "numeric" : undefined };
  const style = step >= 1440 * MINUTE ? byDay : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const zone = new Date(to).getTimezoneOffset() * MINUTE;
  const ticks = multiples(from - zone, to - zone, step).map((v) => [
    v + zone,
    new Date(v + zone).toLocaleString([], style),
  ]);
  return { title: "local time", at: (v) => (v - from) / (to - from), ticks };
}

/** Draws both axes, and calls `draw` with the functions that place a value on each. */
function plot(across, up, draw, { wide = false, height = 240 } = {}) {
  const width = Math.min(wide ? 1280 : 620, innerWidth - 56);
  const x = (v) => +(MARGIN.left + across.at(v) * (width - MARGIN.left - MARGIN.right)).toFixed(1);
  const y = (v) => +(height - MARGIN.bottom - up.at(v) * (height - MARGIN.top - MARGIN.bottom)).toFixed(1);
  const floor = height - MARGIN.bottom;
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${up.title} by ${across.title}` },
    up.ticks.map(([v, text]) => [
      svg("path", { class: "grid", d: `M${MARGIN.left} ${y(v)}H${width - MARGIN.right}` }),
      svg("text", { x: MARGIN.left - 8, y: y(v) + 4, "text-anchor": "end" }, text),
    ]),
    across.ticks.map(([v, text]) => [
      svg("path", { class: "grid", d: `M${x(v)} ${floor}v5` }),
      svg("text", { x: x(v), y: floor + 19, "text-anchor": "middle" }, text),
    ]),
    svg("text", { x: 0, y: 12 }, up.title),
    svg("text", { x: width - MARGIN.right, y: height - 4, "text-anchor": "end" }, across.title),
    draw(x, y),
  );
}

function legend(names, swatch) {
  const entry = (name, index) => h("span", {}, svg("svg", { width: 26, height: 12 }, swatch(index)), name);
  return h("div", { class: "legend" }, names.map(entry));
}

/** Each series has a `name` and `points` of [time, value]. A line breaks across more than `gap` ms. */
export function lines(all, unit, { least = 0, gap = Infinity } = {}) {
  const shown = all
    .map(({ name, points }) => ({ name, points: points.filter(([, value]) => Number.isFinite(value)) }))
    .filter(({ points }) => points.length > 0);
  if (shown.length === 0) return note("Nothing has been reported for this time.");
  const points = shown.flatMap((one) => one.points);
  const draw = (x, y) =>
    shown.map((one, index) => {
      const joins = (i) => i > 0 && i < one.points.length && Math.abs(one.points[i][0] - one.points[i - 1][0]) <= gap;
      const path = one.points.map(([t, v], i) => `${joins(i) ? "L" : "M"}${x(t)} ${y(v)}`).join("");
      const dotted = one.points.filter((_, i) => one.points.length <= 30 || !(joins(i) || joins(i + 1)));
      const dots = dotted.map(([t, v]) => `M${x(t)} ${y(v)}${SHAPES[index % SHAPES.length]}`).join("");
      return svg(
        "g",
        { class: series(index) },
        svg("path", { class: "stroke", d: path }),
        svg("path", { class: "mark", d: dots }),
      );
    });
  const swatch = (index) => svg("path", { class: `stroke ${series(index)}`, d: "M0 6h26" });
  return [
    plot(
      timeline(points.map(([t]) => t)),
      linear(
        points.map(([, v]) => v),
        unit,
        least,
      ),
      draw,
    ),
    shown.length > 1 &&
      legend(
        shown.map((one) => one.name),
        swatch,
      ),
  ];
}

/** Each group has a `name`, a `centre`, and `points` of [x, y, node]. */
export function scatter(groups, acrossTitle, upTitle) {
  const points = groups.flatMap((group) => [...group.points, group.centre]);
  if (points.length === 0) return note("No node has both of these scores.");
  const shape = (index) => SHAPES[index % SHAPES.length];
  const draw = (x, y) => [
    groups.map((group, index) => {
      const mark = ([a, b, node]) =>
        svg(
          "path",
          { class: "mark", d: `M${x(a)} ${y(b)}${shape(index)}` },
          svg("title", {}, `${node}: ${compact(a)}, ${compact(b)}`),
        );
      return svg("g", { class: series(index) }, group.points.map(mark));
    }),
    groups.map(({ name, centre: [a, b] }) => [
      svg("path", { class: "centroid", d: `M${x(a) - 9} ${y(b)}h18m-9-9v18` }),
      groups.length <= 20 && svg("text", { class: "name", x: x(a), y: y(b) - 14, "text-anchor": "middle" }, name),
    ]),
  ];
  const axes = [acrossTitle, upTitle].map((title, axis) =>
    logarithmic(
      points.map((point) => point[axis]),
      title,
    ),
  );
  const swatch = (index) => svg("path", { class: `mark ${series(index)}`, d: `M13 6${shape(index)}` });
  return [
    plot(...axes, draw, { wide: true, height: 400 }),
    legend(
      groups.map((group) => group.name),
      swatch,
    ),
  ];
}

/** Each bar is a label and a value. */
export function bars(all, acrossTitle, upTitle, least) {
  const across = { title: acrossTitle, at: (i) => (i + 0.5) / all.length, ticks: all.map(([label], i) => [i, label]) };
  const draw = (x, y) =>
    all.map(([, value], i) => [
      svg("path", { class: `mark ${series(0)}`, d: `M${x(i - 0.3)} ${y(0)}V${y(value)}H${x(i + 0.3)}V${y(0)}z` }),
      svg("text", { class: "name", x: x(i), y: y(Math.max(0, value)) - 5, "text-anchor": "middle" }, value.toFixed(2)),
    ]);
  return plot(
    across,
    linear(
      all.map(([, value]) => value),
      upTitle,
      least,
    ),
    draw,
  );
}
