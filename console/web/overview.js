import { lagChart } from "./chart.js";
import { badge, faint, h, linkTo, section, show } from "./dom.js";
import { ago, count, number } from "./format.js";
import { drawMap } from "./map.js";
import { stageOf } from "./next_step.js";
import { toneOf } from "./status.js";
import { table } from "./table.js";
import { drawVerdict, verdictBadge } from "./verdict.js";

function flowCard(flow, status) {
  const own = (rows) => rows.filter((row) => row.flow === flow.flow);
  const [drill] = own(status.drills);
  const next = !flow.is_reverse && h("p", {}, stageOf(flow, status)[0], " ", linkTo("failover", {}, "Next step"));
  if (flow.is_unread) return section([flow.flow, " ", verdictBadge(flow.verdict)], next);
  const facts = [count(own(status.links).length, "link"), count(own(status.groups).length, "group"), count(flow.workers, "worker"), `guarantee: ${flow.guarantee}`];
  return section(
    [flow.flow, " ", verdictBadge(flow.verdict), " ", badge(flow.state, toneOf(flow.state))],
    h("p", {}, facts.join(" · ")),
    next,
    flow.last_known_lag !== null && h("p", {}, `Last known lag: ${count(flow.last_known_lag, "record")}, ${ago(flow.lag_seen_at)}`),
    lagChart(flow.lags, "chart"),
    faint(`Lag in records while this page is open: now ${number(flow.lag_records)}, at most ${number(Math.max(0, ...flow.lags))}`),
    h("p", {}, drill ? ["Last drill: ", badge(drill.passed ? "passed" : "failed", drill.passed ? "good" : "bad"), ` ${ago(drill.started)}`] : "No live drill has run."),
  );
}

export function overviewPage({ session }) {
  const element = h("div");
  const sites = session.sites.map(({ site }) => site);
  const gateways = table([
    { key: "flow", title: "Flow" },
    { key: "gateway", title: "Gateway" },
    { key: "state", title: "State", cell: ({ state }) => badge(state, { serving: "good", holding: "warn" }[state] || "bad") },
    { key: "site", title: "Serves" },
    { key: "connections", title: "Connections", numeric: true },
    { key: "clients", title: "Clients" },
  ]);
  const update = (status) =>
    show(
      element,
      drawVerdict(status),
      section("Sites and flows", drawMap(status.flows, sites)),
      h("div", { class: "columns" }, status.flows.map((flow) => flowCard(flow, status))),
      status.gateways.length > 0 && section("Gateways", gateways.set(status.gateways)),
    );
  return { title: "Overview", element, update };
}
