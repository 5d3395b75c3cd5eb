import { get, post } from "./api.js";
import { badge, faint, form, h, input, prose, section, select, show } from "./dom.js";
import { ago, duration } from "./format.js";
import { drawNextStep, stageOf } from "./next_step.js";
import { plainTable, table, warningsOf } from "./table.js";
import { drawVerdict } from "./verdict.js";

const flowChoice = (flows) => select("Flow", "flow", flows.map((flow) => [JSON.stringify({ from: flow.source, to: flow.target }), flow.flow]));
const withSites = ({ flow, ...values }) => ({ ...JSON.parse(flow), ...values });
const topicsField = () => input("Topics", "topics", { placeholder: "all" });

// "identical" is good news only if records were compared, and no switch has come since.
function toneOfVerification(data, switches) {
  if (data.result !== "identical") return ["bad"];
  if (data.links.every((link) => link.identical === 0)) return ["warn", "No record was compared."];
  const later = switches.findLast(({ era, started }) => era !== null && Date.parse(started) >= Date.parse(data.finished));
  return later ? ["warn", `That was before the ${later.command} at ${later.started}. Verify again.`] : ["good"];
}

function drawVerification(data, switches) {
  if (!data.result && data.state !== "failed") return h("p", {}, data.summary);
  const [tone, doubt] = toneOfVerification(data, switches);
  const failures = (data.links || []).filter((link) => link.failure);
  return [
    h("p", {}, badge(data.result || "failed", tone), " ", prose(data.summary), data.finished && ` It ended ${ago(data.finished)}, at ${data.finished}.`),
    doubt && h("p", { class: "warn" }, doubt),
    warningsOf(data),
    [data.differences || [], data.undeleted_keys || [], failures].map((rows) => rows.length > 0 && plainTable(rows)),
  ];
}

function verification(flows, session) {
  const result = h("div", { role: "status" });
  async function follow() {
    const ask = async () => {
      const last = await get("verify");
      return [last, last.result === "identical" ? (await get("history")).history : []];
    };
    const [data, switches] = await ask().catch((failure) => [{ state: "failed", summary: failure.message, warnings: [] }, []]);
    show(result, drawVerification(data, switches));
    if (data.state === "running" && result.isConnected) setTimeout(follow, 500);
  }
  follow();
  if (session.role !== "operator") return [faint("An operator can start one."), result];
  const fields = [flowChoice(flows), topicsField(), input("Of the last", "since", { value: "1h", placeholder: "all time", size: 8 })];
  return [form(fields, "Verify", (values) => post("verify", withSites(values)).then(follow)), result];
}

export function failoverPage({ session }) {
  const verdict = h("div");
  const actions = h("div");
  const risks = table(
    [{ key: "flow", title: "Flow" }, { key: "kind", title: "Kind" }, { key: "name", title: "Name" }, { key: "detail", title: "Detail" }, { key: "cure", title: "Cure" }],
    { empty: "None." },
  );
  const leftOut = table(
    [{ key: "flow", title: "Flow" }, { key: "kind", title: "Kind" }, { key: "count", title: "Count", numeric: true }, { key: "names", title: "Names" }],
    { empty: "Nothing." },
  );
  const drills = table(
    [
      { key: "flow", title: "Flow" },
      { key: "name", title: "Plan" },
      { key: "started", title: "Started", cell: (drill) => h("time", { title: drill.started }, ago(drill.started)) },
      { key: "seconds", title: "Took", numeric: true, cell: (drill) => duration(drill.seconds) },
      { key: "passed", title: "Result", cell: (drill) => badge(drill.passed ? "passed" : "failed", drill.passed ? "good" : "bad") },
      { key: "failures", title: "Failures" },
    ],
    { empty: "No live drill has run; see twinlog drill --help." },
  );
  let drawn = "";

  function update(status) {
    show(verdict, drawVerdict(status));
    risks.set(status.risks);
    leftOut.set(status.left_out);
    drills.set(status.drills);
    // Forms are drawn again only when a flow's stage changes, so that they keep what is typed and shown.
    const flows = status.flows.filter((flow) => !flow.is_reverse);
    const stages = flows.map((flow) => stageOf(flow, status));
    const wanted = JSON.stringify([flows.map(({ flow }) => flow), stages]);
    if (wanted === drawn) return;
    drawn = wanted;
    show(actions, flows.map((flow, index) => drawNextStep(flow, stages[index])), section("Verify the copy", verification(flows, session)));
  }
  const element = h(
    "div",
    {},
    verdict,
    actions,
    section("Risks", risks.element),
    section("Left out on purpose", leftOut.element),
    section("Last drills", drills.element),
  );
  return { title: "Failover", element, update };
}
