// Use, allocation, power and temperature over time, and the owners' shares.

import { get } from "../api.js";
import { lines, MOST_SERIES } from "../charts.js";
import { card, columns, fill, h, menu, note, stack, table, totals } from "../dom.js";
import { number, percent, source, time, watts } from "../format.js";

const PERIODS = [
  ["6h", "6 hours"],
  ["24h", "24 hours"],
  ["7d", "7 days"],
  ["30d", "30 days"],
];

const figure = (title, field, write) => ({ title, kind: "number", cell: (row) => write(row[field]) });
const name = (title) => ({ title, cell: (row) => row.name });

/** The histories of the largest few. */
function histories(scope, rows, since) {
  const size = (row) => row.cores ?? row.cpus_allocated ?? 0;
  const largest = new Set(rows.toSorted((a, b) => size(b) - size(a)).slice(0, MOST_SERIES));
  const fetchOne = async (row) => ({
    name: row.name,
    ...(await get("utilisation/history", { scope, name: row.name, since })),
  });
  return Promise.all(rows.filter((row) => largest.has(row)).map(fetchOne));
}

/** Each series is a name, a history and one of its fields. */
function chart(title, unit, series, more) {
  const scale = unit.endsWith("%") ? 100 : 1;
  const points = (history, field) =>
    history.points.map((point) => [Date.parse(point.start), point[field] === null ? null : scale * point[field]]);
  const all = series.map(([label, history, field]) => ({ name: label, points: points(history, field) }));
  return (
    series.length > 0 &&
    card(title, lines(all, unit, { least: scale === 100 ? 100 : 0, gap: 1000 * series[0][1].step_s }), more)
  );
}

function tables({ groups, partitions, owners, users }, readings) {
  const used = figure("Used", "utilisation", percent);
  const all = [
    [
      "Groups",
      groups,
      [
        name("Group"),
        used,
        figure("Power", "watts", watts),
        figure("kWh", "kwh", number),
        figure("Operations/s a watt", "work_per_watt", number),
      ],
    ],
    [
      "Partitions",
      partitions,
      [
        name("Partition"),
        figure("Allocated", "cpu_allocation", percent),
        used,
        figure("GPUs allocated", "gpu_allocation", percent),
      ],
    ],
    [
      "Owners' shares",
      owners,
      [
        name("Owner"),
        figure("Cores owned", "cores_owned", number),
        figure("Of all cores", "share_owned", percent),
        figure("Of all use", "share_used", percent),
      ],
    ],
    [
      "Busiest users",
      users.slice(0, 10),
      [name("User"), figure("Cores used", "cores_used", number), figure("CPUs allocated", "cpus_allocated", number)],
    ],
    [
      "Outside sensors",
      readings,
      [
        name("Sensor"),
        { title: "Reading", kind: "number", cell: (row) => `${number(row.value)} ${row.unit}` },
        figure("At", "taken_at", time),
      ],
    ],
  ];
  return all.map(([title, rows, headings]) => rows.length > 0 && card(title, table(headings, rows)));
}

async function draw(since) {
  const [report, cluster, { readings }, now] = await Promise.all([
    get("utilisation", { since }),
    get("utilisation/history", { since }),
    get("readings"),
    get("utilisation"),
  ]);
  if (cluster.points.length === 0)
    return [
      card("Nothing has been reported for this time", note("Each node needs: profiler-client agent")),
      tables(report, readings),
    ];
  const [groups, partitions] = await Promise.all([
    histories("group", report.groups, since),
    histories("partition", report.partitions, since),
  ]);
  const cut = (rows) => rows.length > MOST_SERIES && note(`The largest ${MOST_SERIES} of ${rows.length}.`);
  const { total } = report;
  return [
    totals(
      total.utilisation !== null && ["Really used", percent(total.utilisation), `of ${number(total.cores)} cores`],
      total.weighted_utilisation !== null && [
        "Weighted by speed",
        percent(total.weighted_utilisation),
        "fast nodes count for more",
      ],
      total.cpu_allocation !== null && ["Allocated", percent(total.cpu_allocation), "by Slurm"],
      total.watts !== null && ["Mean power", watts(total.watts), source(total.measured_share)],
      total.kwh !== null && ["Energy", `${number(total.kwh)} kWh`, `since ${time(report.since)}`],
    ),
    now.notes.map((text) => note(text)),
    columns(
      chart("Cluster", "CPU, %", [
        ["really used", cluster, "utilisation"],
        ["allocated", cluster, "cpu_allocation"],
      ]),
      chart(
        "Groups",
        "CPU in use, %",
        groups.map((group) => [group.name, group, "utilisation"]),
        cut(report.groups),
      ),
      chart(
        "Partitions",
        "CPUs allocated, %",
        partitions.map((partition) => [partition.name, partition, "cpu_allocation"]),
        cut(report.partitions),
      ),
      total.watts !== null && chart("Power", "W", [["", cluster, "watts"]]),
      total.celsius !== null &&
        chart("Temperature", "mean of each node's hottest sensor, °C", [["", cluster, "celsius"]]),
      tables(report, readings),
    ),
  ];
}

export function open(main) {
  const content = stack();
  const since = new URLSearchParams(location.search).get("since") ?? "24h";
  const choose = (chosen) => location.assign(`?since=${chosen}`);
  fill(main, h("div", {}, menu("The last", PERIODS, since, choose)), content);
  return async () => fill(content, await draw(since));
}
