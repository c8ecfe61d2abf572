// What has happened, newest first.

import { go } from "../address.js";
import { get } from "../api.js";
import { time } from "../format.js";
import { button, card, controls, field, menu, nodeLink, note, sets, table } from "../parts.js";

const PERIODS = [
  ["", "all that are kept"],
  ["24h", "the last 24 hours"],
  ["7d", "the last 7 days"],
  ["30d", "the last 30 days"],
];

export function eventTable(events, withNodes) {
  const headings = [
    { title: "When", cell: (event) => time(event.time) },
    withNodes && { title: "Node", cell: (event) => event.node && nodeLink(event.node) },
    { title: "Kind", cell: (event) => event.kind.replaceAll("_", " ") },
    { title: "By", cell: (event) => event.actor },
    { title: "What happened", kind: "prose", cell: (event) => event.text },
  ];
  return events.length > 0 ? table(headings, events, (event) => event.id) : note("Nothing has happened.");
}

export async function draw({ node, since, cursor }) {
  const { events, next_cursor } = await get("events", { node, since, cursor, limit: 50 });
  const fromNewest = { cursor: null };
  return card(
    "Events",
    controls(
      field("Node", node, sets("node", fromNewest)),
      menu("Period", PERIODS, since ?? "", sets("since", fromNewest)),
    ),
    eventTable(events, true),
    controls(
      cursor && button("Newest", () => go(fromNewest)),
      next_cursor && button("Older", () => go({ cursor: next_cursor })),
    ),
  );
}
