// Line, score and scatter charts in SVG. A series differs from the next in shape as well as colour.

import { linear, logarithmic, timeline } from "./axes.js";
import { h, svg } from "./dom.js";
import { compact, number, time } from "./format.js";
import { note } from "./parts.js";

const COLOURS = 7;
const MARGIN = { left: 50, right: 20, top: 26, bottom: 42 };

// A circle, a square, a triangle, a diamond and a wedge, each drawn from its centre.
const SHAPES = [
  "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "m-3.5-3.5h7v7h-7z",
  "m0-5l4.5 8h-9z",
  "m0-5l5 5l-5 5l-5-5z",
  "m0 5l4.5-8h-9z",
];

const series = (index) => `series-${index % COLOURS}`;
const shape = (index) => SHAPES[index % SHAPES.length];
const widthFor = (most) => Math.min(most, innerWidth - 56);

/** The handlers that show the text of the nearest tip, each an [x, y, text], beside the pointer. */
function hover(tips, width) {
  const box = document.querySelector("#tip");
  const onpointermove = (event) => {
    const frame = event.currentTarget.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.x, event.clientY - frame.y].map((at) => (at * width) / frame.width);
    const distance = (tip) => Math.hypot(tip[0] - x, (tip[1] - y) / 3);
    box.textContent = tips.reduce((best, tip) => (distance(tip) < distance(best) ? tip : best))[2];
    box.hidden = false;
    box.style.left = `${Math.min(event.clientX + 12, innerWidth - box.offsetWidth - 20)}px`;
    box.style.top = `${event.clientY + 16}px`;
  };
  return { onpointermove, onpointerleave: () => box.toggleAttribute("hidden", true) };
}

/** Draws both axes. `draw` gets the functions that place a value on each, and returns the marks and their tips. */
function plot(across, up, width, height, draw) {
  const floor = height - MARGIN.bottom;
  const x = (v) => +(MARGIN.left + across.at(v) * (width - MARGIN.left - MARGIN.right)).toFixed(1);
  const y = (v) => +(floor - up.at(v) * (floor - MARGIN.top)).toFixed(1);
  const { marks, tips } = draw(x, y, floor);
  return svg(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `${up.title} by ${across.title}`,
      ...hover(tips, width),
    },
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
    marks,
  );
}

/** Each entry is a name, a class and a path. */
export function legend(entries) {
  const entry = ([name, kind, d]) =>
    h("span", {}, svg("svg", { width: 26, height: 12 }, svg("path", { class: kind, d })), name);
  return h("div", { class: "legend" }, entries.map(entry));
}

/** Each series has a `name` and `points` of [time, value]. A line breaks across more than `gap` ms. */
export function lines(all, unit, { least = 0, gap = Infinity } = {}) {
  const shown = all
    .map(({ name, points }) => ({ name, points: points.filter(([, value]) => Number.isFinite(value)) }))
    .filter(({ points }) => points.length > 0);
  if (shown.length === 0) return note("Nothing has been reported for this time.");
  const line = (x, y, { points }, index) => {
    const joins = (i) => i > 0 && i < points.length && Math.abs(points[i][0] - points[i - 1][0]) <= gap;
    const path = points.map(([t, v], i) => `${joins(i) ? "L" : "M"}${x(t)} ${y(v)}`).join("");
    const dotted = points.filter((_, i) => points.length <= 30 || !(joins(i) || joins(i + 1)));
    const dots = dotted.map(([t, v]) => `M${x(t)} ${y(v)}${shape(index)}`).join("");
    return svg(
      "g",
      { class: series(index) },
      svg("path", { class: "stroke", d: path }),
      svg("path", { class: "mark", d: dots }),
    );
  };
  const draw = (x, y) => ({
    marks: shown.map((one, index) => line(x, y, one, index)),
    tips: shown.flatMap(({ name, points }) =>
      points.map(([t, v]) => [x(t), y(v), `${time(t)}: ${number(v)} ${unit} ${name ?? ""}`]),
    ),
  });
  const [times, values] = [0, 1].map((axis) => shown.flatMap((one) => one.points.map((point) => point[axis])));
  const width = widthFor(620);
  return [
    plot(timeline(times, width / 110), linear(values, unit, least), width, 220, draw),
    shown.length > 1 && legend(shown.map((one, index) => [one.name, `stroke ${series(index)}`, "M0 6h26"])),
  ];
}

export const SCORE_LEGEND = [
  ["a run", "mark series-0", `M13 6${SHAPES[0]}`],
  ["an unreliable run, or one by an older benchmark", "unreliable", `M13 6${SHAPES[3]}`],
  ["its baseline", "baseline", "M0 6h26"],
  ["its twins", "stroke series-1", "M0 6h26"],
  ["an event", "event", "M13 0v12"],
];

/** `runs` are [time, score, whether it is set apart], oldest first. `events` are [time, text]. */
export function scoreChart({ runs, baseline, twins, events, unit }) {
  const inView = events.filter(([t]) => t >= runs[0][0]);
  const levels = [
    ["baseline", "its baseline", baseline],
    ["stroke series-1", "its twins", twins],
  ].filter((level) => level[2]);
  const width = widthFor(410);
  const draw = (x, y, floor) => {
    const [apart, reliable] = [true, false].map((wanted) => runs.filter((run) => run[2] === wanted));
    const dots = (some, form) => some.map(([t, v]) => `M${x(t)} ${y(v)}${form}`).join("");
    const against = levels.map(([, name, value]) => `${name} ${number(value)}`).join(", ");
    const marks = [
      svg("path", { class: "event", d: inView.map(([t]) => `M${x(t)} ${MARGIN.top}V${floor}`).join("") }),
      levels.map(([kind, , value]) =>
        svg("path", { class: kind, d: `M${MARGIN.left} ${y(value)}H${width - MARGIN.right}` }),
      ),
      svg("path", {
        class: "stroke series-0",
        d: reliable.map(([t, v], i) => `${i ? "L" : "M"}${x(t)} ${y(v)}`).join(""),
      }),
      svg("path", { class: "mark series-0", d: dots(reliable, SHAPES[0]) }),
      svg("path", { class: "unreliable", d: dots(apart, SHAPES[3]) }),
    ];
    const ofRuns = runs.map(([t, v, isApart]) => [
      x(t),
      y(v),
      `${time(t)}: ${number(v)} ${unit}${isApart ? ", set apart" : ""} (${against})`,
    ]);
    return { marks, tips: [...ofRuns, ...inView.map(([t, text]) => [x(t), floor, `${time(t)}: ${text}`])] };
  };
  const values = [...runs.map((run) => run[1]), ...levels.map((level) => level[2])];
  return plot(
    timeline(
      [...runs, ...inView].map(([t]) => t),
      4,
    ),
    linear(values, unit),
    width,
    170,
    draw,
  );
}

/** Each group has a `name`, a `centre`, and `points` of [x, y, node]. */
export function scatter(groups, acrossTitle, upTitle) {
  const points = groups.flatMap((group) => [...group.points, group.centre]);
  if (points.length === 0) return note("No node has both of these scores.");
  const draw = (x, y) => ({
    marks: groups.map(({ name, points, centre: [across, up] }, index) => [
      svg("path", {
        class: `mark ${series(index)}`,
        d: points.map(([a, b]) => `M${x(a)} ${y(b)}${shape(index)}`).join(""),
      }),
      svg("path", { class: "centroid", d: `M${x(across) - 9} ${y(up)}h18m-9-9v18` }),
      groups.length <= 20 && svg("text", { class: "name", x: x(across), y: y(up) - 14, "text-anchor": "middle" }, name),
    ]),
    tips: groups.flatMap(({ name, points, centre }) =>
      [...points, [...centre, name]].map(([a, b, label]) => [x(a), y(b), `${label}: ${compact(a)}, ${compact(b)}`]),
    ),
  });
  const [across, up] = [acrossTitle, upTitle].map((title, axis) =>
    logarithmic(
      points.map((point) => point[axis]),
      title,
    ),
  );
  return [
    plot(across, up, widthFor(1280), 360, draw),
    legend(groups.map((group, index) => [group.name, `mark ${series(index)}`, `M13 6${shape(index)}`])),
  ];
}
