import { get, post } from "./api.js";
import { badge, faint, form, h, input, section, select, show } from "./dom.js";
import { ago, duration } from "./format.js";
import { plainTable, table, warningsOf } from "./table.js";
import { drawVerdict } from "./verdict.js";

const flowChoice = (flows) => select("Flow", "flow", flows.map((flow) => [JSON.stringify({ from: flow.source, to: flow.target }), flow.flow]));
const withSites = ({ flow, ...values }) => ({ ...JSON.parse(flow), ...values });
const topicsField = () => input("Topics", "topics", { placeholder: "all" });

function dryRun(flows) {
  const kind = select("Kind", "force", [["false", "Planned"], ["true", "Forced: the source is gone"]]);
  return form([flowChoice(flows), kind, topicsField()], "Show the dry run", async (values) => {
    const plan = await get("failover", withSites(values));
    return [
      h("p", {}, plan.summary),
      warningsOf(plan),
      h("p", {}, "Nothing was changed. To fail over, type:"),
      h("pre", { tabindex: 0 }, plan.command),
      plainTable(plan.links),
      plainTable(plan.groups, { empty: "No group would move." }),
    ];
  });
}

function drawVerification(data) {
  const tone = data.state === "failed" || (data.state === "done" && data.result !== "identical") ? "bad" : "good";
  const failures = (data.links || []).filter((link) => link.failure);
  return [
    h("p", {}, data.result || data.state === "failed" ? [badge(data.result || "failed", tone), " "] : null, data.summary, data.finished && ` (${data.finished})`),
    warningsOf(data),
    [data.differences || [], data.undeleted_keys || [], failures].map((rows) => rows.length > 0 && plainTable(rows)),
  ];
}

function verification(flows, session) {
  const result = h("div", { role: "status" });
  async function follow() {
    const data = await get("verify").catch((failure) => ({ state: "failed", summary: failure.message, warnings: [] }));
    show(result, drawVerification(data));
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
  let flowNames = "";

  function update(status) {
    show(verdict, drawVerdict(status));
    risks.set(status.risks);
    leftOut.set(status.left_out);
    drills.set(status.drills);
    const names = status.flows.map(({ flow }) => flow).join();
    if (names === flowNames) return;
    flowNames = names;
    show(actions, section("Fail over", dryRun(status.flows)), section("Verify the copy", verification(status.flows, session)));
  }
  const element = h(
    "div",
    {},
    verdict,
    section("Risks", risks.element),
    section("Left out on purpose", leftOut.element),
    actions,
    section("Last drills", drills.element),
  );
  return { title: "Failover", element, update };
}
