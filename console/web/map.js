// Draws the sites on a ring, with an arrow for each flow.

import { svg } from "./dom.js";
import { count, duration, number } from "./format.js";
import { toneOf } from "./status.js";

const width = 900;
const box = { width: 150, height: 64 };
const longestName = 13;

function placeSites(names, height) {
  return new Map(names.map((name, index) => {
    const angle = Math.PI * (1 + (2 * index) / names.length);
    return [name, { x: width / 2 + (width / 2 - 90) * Math.cos(angle), y: height / 2 + (height / 2 - 45) * Math.sin(angle) }];
  }));
}

function drawSite(name, { x, y }, trouble) {
  return svg(
    "g",
    { class: trouble ? "bad" : "faint" },
    svg("title", {}, name),
    svg("rect", { x: x - box.width / 2, y: y - box.height / 2, rx: 10, ...box }),
    svg("text", { x, y: y + (trouble ? -2 : 6), class: "site" }, name.length > longestName ? `${name.slice(0, longestName - 1)}…` : name),
    trouble && svg("text", { x, y: y + 18, class: "state" }, trouble),
  );
}

// Of two opposite flows, each keeps to its own side.
function drawFlow(flow, from, to, hasOpposite) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(to.x - from.x) / length, (to.y - from.y) / length];
  const margin = 10 + Math.min(box.width / 2 / Math.abs(dx), box.height / 2 / Math.abs(dy));
  const aside = hasOpposite ? 10 : 0;
  const at = (along, across) => [from.x + dx * along + dy * (across + aside), from.y + dy * along - dx * (across + aside)];
  const end = length - margin;
  const [x, y] = at(length / 2, 24 + 70 * Math.abs(dy));
  const rate = flow.rate === null ? "" : ` · ${number(flow.rate)} records/s`;
  const lastKnown = flow.last_known_lag === null ? "" : `, last ${count(flow.last_known_lag, "record")}`;
  const lag = flow.lag_records === null ? `lag unknown${lastKnown}` : `lag ${count(flow.lag_records, "record")}, ${duration(flow.lag_seconds)}`;
  return svg(
    "g",
    { class: toneOf(flow.state) },
    svg("path", { d: `M${at(margin, 0)}L${at(end, 0)}M${at(end - 11, 6)}L${at(end, 0)}L${at(end - 11, -6)}` }),
    svg("text", { x, y: y - 3, class: "state" }, flow.state + rate),
    svg("text", { x, y: y + 14 }, lag),
  );
}

export function drawMap(flows, sites) {
  const names = [...new Set([...flows.flatMap((flow) => [flow.source, flow.target]), ...sites])];
  const height = names.length > 2 ? 160 + 70 * names.length : 130;
  const places = placeSites(names, height);
  const hasOpposite = (flow) => flows.some((other) => other.source === flow.target && other.target === flow.source);
  const troubleOf = (name) =>
    (flows.some((flow) => flow.source === name && !flow.source_answers) && "does not respond") ||
    (flows.some((flow) => flow.target === name && flow.is_unread) && "cannot be read");
  return svg(
    "svg",
    { class: "map", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": flows.map((flow) => `${flow.flow}: ${flow.state}`).join("; ") },
    flows.map((flow) => drawFlow(flow, places.get(flow.source), places.get(flow.target), hasOpposite(flow))),
    names.map((name) => drawSite(name, places.get(name), troubleOf(name))),
  );
}
