// Starts a verification, and shows this worker's last one.

import { get, post } from "./api.js";
import { h } from "./dom.js";
import { ago, count, flowName, utc } from "./format.js";
import { action, watch, whenLoaded } from "./loading.js";
import { plainTable } from "./table.js";
import { badge, faint, form, input, note, prose, select, warningsOf } from "./widgets.js";

// "identical" is good news only if records were compared, and no switch has come since.
function judge({ result, links, finished, history }) {
  if (result !== "identical") return [result || "failed", "bad"];
  if (links.every((link) => link.identical === 0)) return ["nothing compared", "warn", "No record was compared."];
  const later = history.findLast(({ era, started }) => era !== null && Date.parse(started) >= Date.parse(finished));
  return later ? ["out of date", "warn", `That was before the ${later.command} at ${utc(later.started)} UTC. Verify again.`] : [result, "good"];
}

function drawResult(data) {
  if (!data.result && data.state !== "failed") return faint(data.summary);
  const [word, tone, doubt] = judge(data);
  const links = data.links || [];
  const details = { differences: data.differences || [], keys: data.undeleted_keys || [], failures: links.filter((link) => link.failure) };
  const scope = `It compared ${count(links.length, "partition")} of ${[...new Set(links.map(flowName))].join(", ") || "no flow"}`;
  return [
    h("p", {}, badge(word, tone), " ", prose(data.summary)),
    data.finished && faint(`${scope}, and ended ${ago(data.finished)}, at ${utc(data.finished)} UTC.`),
    doubt && note("warn", doubt),
    warningsOf(data),
    Object.entries(details).map(([name, rows]) => rows.length > 0 && plainTable(rows, { name })),
  ];
}

// Returns a function that draws it. Reading the history costs the sites, so it is read again only after a change.
export function verification(session) {
  let phases = "";
  const switches = new Map(); // By version, of which only the last is kept.
  const last = watch(async () => {
    const data = await get("verify");
    const version = `${data.finished} ${phases}`;
    if (data.result === "identical" && !switches.has(version)) {
      switches.clear();
      switches.set(version, (await get("history")).history);
    }
    return { ...data, history: switches.get(version) };
  }, 1500);
  const starting = action(({ flow, ...values }) => post("verify", { ...JSON.parse(flow), ...values }).then(last.reload));
  return (flows) => {
    phases = flows.map(({ links }) => [...new Set(links.map(({ phase }) => phase))].sort()).join(" ");
    const fields = [
      select("Flow", "flow", flows.map((flow) => [JSON.stringify({ from: flow.source, to: flow.target }), flow.flow])),
      input("Topics", "topics", { placeholder: "all" }),
      input("Of the last", "since", { value: "1h", placeholder: "all time", size: 8 }),
    ];
    return [session.role === "operator" ? form(fields, "Verify", starting) : faint("An operator can start one."), h("div", { id: "verified" }, whenLoaded(last, drawResult))];
  };
}
