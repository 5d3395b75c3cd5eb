// Draws the sites with an arrow for each flow: on a ring, or on a narrow screen in a column.

import { addressOf } from "./address.js";
import { h, redraw } from "./dom.js";
import { count, number } from "./format.js";
import { toneOf, troubleOn } from "./status.js";

const box = { width: 148, height: 48 };
const longestName = 15;
const narrowness = matchMedia("(max-width: 700px)");

const touches = (flow, site) => flow.source === site || flow.target === site;
const hubOf = (names, flows) => names.length > 4 && names.find((name) => flows.every((flow) => touches(flow, name)));
const toneOfCopy = ({ state, verdict }) => (state === "copying" && verdict !== "ready" ? "warn" : toneOf(state));
const toneOfFlow = (flow) => (flow.source_answers || flow.state === "promoted" ? toneOfCopy(flow) : "bad");
const between = (a, b, part) => ({ x: a.x + (b.x - a.x) * part, y: a.y + (b.y - a.y) * part });

// Where the way from a site's middle to `towards` leaves its box.
function edgeOf(place, towards) {
  const part = Math.min((box.width / 2 + 5) / Math.abs(towards.x - place.x), (box.height / 2 + 5) / Math.abs(towards.y - place.y));
  return between(place, towards, part);
}

// A site that all flows touch goes in the middle. Arrows between others bend inwards, past the sites between.
function ring(names, flows) {
  const hub = hubOf(names, flows);
  const around = names.filter((name) => name !== hub);
  const size = { width: Math.max(900, 88 * around.length), height: names.length > 2 ? 110 + 30 * around.length : 84 };
  const middle = { x: size.width / 2, y: size.height / 2 };
  const places = new Map([[hub, middle]]);
  around.forEach((name, index) => {
    const angle = Math.PI * (1 + (2 * index) / around.length);
    places.set(name, { x: middle.x + (middle.x - box.width / 2 - 4) * Math.cos(angle), y: middle.y + (middle.y - box.height / 2 - 4) * Math.sin(angle) });
  });
  const route = (flow) => {
    const [from, to] = [places.get(flow.source), places.get(flow.target)];
    const steps = Math.abs(around.indexOf(flow.source) - around.indexOf(flow.target));
    const bend = between(between(from, to, 0.5), middle, hub || steps === 1 || steps === around.length - 1 ? 0 : 0.6);
    const aside = flows.some((other) => other.source === flow.target && other.target === flow.source) ? 7 / Math.hypot(to.x - from.x, to.y - from.y) : 0;
    return [edgeOf(from, bend), bend, edgeOf(to, bend)].map(({ x, y }) => ({ x: x + (to.y - from.y) * aside, y: y - (to.x - from.x) * aside }));
  };
  return { ...size, places, route, hasLabels: names.length === 2 };
}

// Arrows that lead down are on the right, and those that lead up on the left.
function column(names, flows) {
  const [width, step] = [300, box.height + 12];
  const hub = hubOf(names, flows);
  const inOrder = names.filter((name) => name !== hub);
  if (hub) inOrder.splice(inOrder.length >> 1, 0, hub);
  const places = new Map(inOrder.map((name, index) => [name, { x: width / 2, y: step * (index + 0.5) }]));
  const route = (flow) => {
    const [from, to] = [places.get(flow.source), places.get(flow.target)];
    const side = Math.sign(to.y - from.y);
    const x = width / 2 + side * (box.width / 2 + 4);
    const reach = Math.min(30 + (hub ? 0.35 : 0.2) * Math.abs(to.y - from.y), 140);
    return [{ x, y: from.y + 8 * side }, { x: x + side * reach, y: (from.y + to.y) / 2 }, { x, y: to.y - 8 * side }];
  };
  return { width, height: step * names.length, places, route, hasLabels: false };
}

function drawSite(name, { x, y }, status) {
  const trouble = troubleOn(name, status);
  const flows = (side) => status.flows.filter((flow) => flow[side] === name).length;
  const [into, outOf] = [flows("target"), flows("source")];
  const isPromoted = status.flows.some((flow) => flow.target === name && flow.state === "promoted" && !flow.is_reverse);
  const role = isPromoted ? "live since a failover" : into && outOf ? "source and target" : into ? "target" : outOf ? "source" : "in no flow";
  return h(
    "a",
    { key: name, href: addressOf("site", { site: name }), class: trouble ? "site bad" : "site" },
    h("title", {}, name),
    h("rect", { x: x - box.width / 2, y: y - box.height / 2, rx: 9, ...box }),
    h("text", { x, y: y - 2, class: "name" }, name.length > longestName ? `${name.slice(0, longestName - 1)}…` : name),
    h("text", { x, y: y + 15 }, trouble || role),
  );
}

function labelOf({ state, rate, lag_records: lag }) {
  if (state === "promoted") return "failed over";
  return [state, rate !== null && `${number(rate)} records/s`, lag === null ? "lag unknown" : `lag ${count(lag, "record")}`].filter(Boolean).join(" · ");
}

function drawFlow(flow, { route, hasLabels }) {
  const [from, bend, to] = route(flow);
  const degrees = (180 / Math.PI) * Math.atan2(to.y - bend.y, to.x - bend.x);
  return h(
    "g",
    { key: flow.flow, class: `flow ${toneOfFlow(flow)}` },
    h("title", {}, `${flow.flow}: ${labelOf(flow)}`),
    h("path", { class: "way", d: `M${from.x} ${from.y}Q${bend.x} ${bend.y} ${to.x} ${to.y}` }),
    h("path", { class: "tip", d: "M1 0L-9 5V-5z", transform: `translate(${to.x} ${to.y}) rotate(${degrees})` }),
    hasLabels && h("text", { x: bend.x, y: bend.y + (to.x > from.x ? -11 : 21) }, labelOf(flow)),
  );
}

export function drawMap(status, sites) {
  const { flows } = status;
  const names = [...new Set([...flows.flatMap((flow) => [flow.source, flow.target]), ...sites])];
  const layout = narrowness.matches ? column(names, flows) : ring(names, flows);
  const key = [["good", "copying"], ["warn", "not ready, paused or held back"], ["bad", "stalled, or no worker"], ["faint", "starting, or failed over"]];
  const used = key.filter(([tone]) => flows.some((flow) => toneOfFlow(flow) === tone));
  return [
    h(
      "svg",
      { class: "map", viewBox: `0 0 ${layout.width} ${layout.height}`, role: "group", "aria-label": "Sites and flows", style: { maxWidth: `${1.1 * layout.width}px` } },
      flows.map((flow) => drawFlow(flow, layout)),
      names.map((name) => drawSite(name, layout.places.get(name), status)),
    ),
    !layout.hasLabels && h("ul", { class: "legend" }, used.map(([tone, text]) => h("li", { class: tone }, text))),
  ];
}

narrowness.addEventListener("change", redraw);
