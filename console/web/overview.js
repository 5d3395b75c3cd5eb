import { parameters, remember } from "./address.js";
import { get } from "./api.js";
import { timeChart } from "./chart.js";
import { againColumn, ageColumn, lagColumn, rateColumn, stateColumn } from "./copy_columns.js";
import { h } from "./dom.js";
import { ago, count, duration, flowName, highest, number, total } from "./format.js";
import { watch, whenLoaded } from "./loading.js";
import { drawMap } from "./map.js";
import { stageOf } from "./next_step.js";
import { groupBy, isTrouble } from "./status.js";
import { table } from "./table.js";
import { drawVerdict, verdictBadge, worstFirst } from "./verdict.js";
import { badge, card, columns, dim, faint, figures, linkTo, select, timeAgo } from "./widgets.js";

const hourMs = 3600 * 1000;
const recentMs = 15000;

// Each flow's samples are taken at their own times, so a response may repeat some.
function watchSamples() {
  let samples = new Map();
  let after = 0;
  function add({ samples: added, time_ms: now }) {
    const kept = [...samples].filter(([, sample]) => sample.time_ms > now - hourMs);
    samples = new Map([...kept, ...added.map((sample) => [`${flowName(sample)} ${sample.time_ms}`, sample])]);
    after = now - recentMs;
    return { now, byFlow: groupBy([...samples.values()], flowName) };
  }
  return watch(() => get("samples", { after_ms: after }).then(add), 5000);
}

// A rate takes two statuses. Until then it is the worker's last sample.
function withRate(flow, samples) {
  const [last] = flow.rate === null && !flow.is_unread && samples ? (samples.byFlow.get(flow.flow) || []).slice(-1) : [];
  return last && last.records_per_second !== null && samples.now - last.time_ms < recentMs ? { ...flow, rate: Math.round(last.records_per_second) } : flow;
}

// A sum is unknown if one flow's part is. What the others add up to is then said below it.
function sumFigure(label, unit, flows, key, detail) {
  const known = flows.filter((flow) => flow[key] !== null);
  const isPartial = known.length > 0 && known.length < flows.length;
  return { label, value: number(total(flows, key)), unit, detail: isPartial ? `${number(total(known, key))} in ${known.length} of ${flows.length} flows` : detail };
}

function lagFigure(flows) {
  const label = "A failover would miss";
  const lag = total(flows, "lag_records");
  if (lag !== null) return { label, value: number(lag), unit: lag === 1 ? "record" : "records", detail: `behind by ${duration(highest(flows, "lag_seconds"))}` };
  const seen = flows.filter((flow) => flow.last_known_lag !== null);
  if (seen.length === 0) return sumFigure(label, "records", flows, "lag_records");
  const least = flows.reduce((sum, flow) => sum + flow.lag_records + flow.last_known_lag, 0);
  const oldest = seen.map((flow) => flow.lag_seen_at).sort()[0];
  return { label, value: "unknown", detail: `at least ${count(least, "record")}, as seen ${ago(oldest)}` };
}

function headlines({ flows, topics, links, groups }) {
  const copying = flows.filter(({ state }) => state !== "promoted");
  const ifCopying = (figure) => (copying.length > 0 ? figure : { label: figure.label, value: "–", detail: "nothing is being copied" });
  const distinct = (rows, key) => new Set(rows.map((row) => row[key])).size;
  const troubled = distinct(topics.filter(isTrouble), "topic");
  const isWhole = flows.every((flow) => !flow.is_unread && flow.source_answers);
  return figures(
    ifCopying(sumFigure("Throughput", "records/s", copying, "rate", `in ${count(copying.length, "flow")}`)),
    ifCopying(lagFigure(copying)),
    ifCopying(sumFigure("Groups would read again", "records", copying, "read_again", groups.length > 0 && linkTo("groups", {}, count(distinct(groups, "group"), "group")))),
    {
      label: "Topics in trouble",
      value: isWhole || troubled > 0 ? number(troubled) : "unknown",
      unit: `of ${number(distinct(topics, "topic"))}`,
      tone: troubled > 0 && "bad",
      detail: links.length > 0 && linkTo("topics", {}, count(distinct(links, "name"), "partition")),
    },
  );
}

function drawCharts({ now, byFlow }) {
  const names = [...byFlow.keys()].sort();
  const { chart: chosen = "" } = parameters();
  const chart = (title, unit, key) => {
    const lines = (byFlow.has(chosen) ? [chosen] : names).map((label) => ({ label, points: byFlow.get(label).map((sample) => ({ x: sample.time_ms, y: sample[key] })) }));
    return card([title, h("small", {}, "up to the last hour")], lines.length > 0 ? timeChart(title, unit, lines, now) : faint("This process has no samples. A worker keeps them."));
  };
  const choice = select("Charts of", "chart", [["", "All flows"], ...names.map((name) => [name, name])], { chosen, change: (event) => remember({ chart: event.target.value }) });
  return [names.length > 2 && h("div", { class: "controls" }, choice), columns(chart("Throughput", "records/s", "records_per_second"), chart("Lag", "records", "lag_records"))];
}

function flowTable(status) {
  const drillOf = ({ flow, is_unread }) => {
    const drill = status.drills.find((each) => each.flow === flow);
    return drill ? [badge(drill.passed ? "passed" : "failed", drill.passed ? "good" : "bad"), h("small", {}, timeAgo(drill.started))] : dim(is_unread ? "unknown" : "none");
  };
  const nextOf = (flow) => !flow.is_reverse && flow.verdict !== "ready" && [stageOf(flow, status).advice, " ", linkTo("failover", {}, "Next step")];
  return table(
    [
      { key: "flow", title: "Flow", cell: ({ flow, guarantee }) => [linkTo("topics", { filter: flow }, flow), guarantee && h("small", {}, `guarantee: ${guarantee}`)] },
      { key: "verdict", title: "Verdict", cell: ({ verdict }) => verdictBadge(verdict) },
      stateColumn,
      rateColumn,
      lagColumn,
      ageColumn,
      againColumn,
      { key: "workers", title: "Workers", numeric: true },
      { title: "Last drill", cell: drillOf },
      { below: true, cell: nextOf },
    ],
    worstFirst(status.flows),
    { filtered: status.flows.length > 10, identify: ({ flow }) => flow },
  );
}

export function overviewPage(session) {
  const samples = watchSamples();
  function draw(latest) {
    const status = { ...latest, flows: latest.flows.map((flow) => withRate(flow, samples.data)) };
    return [
      drawVerdict(status, true),
      headlines(status),
      card("Sites and flows", drawMap(status, session.sites.map(({ site }) => site))),
      whenLoaded(samples, drawCharts),
      card("Flows", flowTable(status)),
    ];
  }
  return { title: "Overview", needsStatus: true, draw };
}
