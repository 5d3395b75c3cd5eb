// What to do next with each flow, at every stage of a failover, with its dry run and the command to type.

import { get } from "./api.js";
import { form, h, input, prose, section, select } from "./dom.js";
import { plainTable, warningsOf } from "./table.js";

const steps = {
  planned: { title: "Planned failover", path: "failover" },
  forced: { title: "Forced failover", path: "failover", more: { force: true } },
  reverse: { title: "Reverse", path: "reverse", isBack: true },
  failback: { title: "Failback", path: "failback", isBack: true },
  rescued: { title: "Replay the rescued records", path: "rescued" },
};

// The advice, and the steps that apply, with the advised one first.
export function stageOf(flow, status) {
  const { source, target } = flow;
  const phases = new Set(status.links.filter((link) => link.flow === flow.flow).map((link) => link.phase));
  const has = (kind) => status.risks.some((risk) => risk.flow === flow.flow && risk.kind === kind);
  if (flow.is_unread) return [`This flow's state on ${target} cannot be read. Bring ${target} back, if it is down.`, []];
  if (has("switch under way")) return ["A switch is under way. Let it end.", []];
  if (!flow.source_answers) {
    return flow.state === "promoted"
      ? [`${target} is live, and has the only copy. Bring ${source} back, and then reverse the flow.`, []]
      : [`${source} does not respond. If it is lost, fail over by force.`, ["forced", "planned"]];
  }
  const rest = phases.has("mirroring") ? ["planned"] : [];
  if (phases.has("promoted")) return [`${target} is live. Reverse the flow, so that its new records have a copy on ${source}.`, ["reverse", "failback", ...rest]];
  if (phases.has("reversed")) return [`${target} is live, and is copied to ${source}. Fail back when you want to return.`, ["failback", ...rest]];
  if (has("unread rescued records")) return ["Rescued records have not been read. Replay them, or dismiss them.", ["rescued", "planned", "forced"]];
  return [`${source} is live. Nothing needs doing.`, ["planned", "forced"]];
}

function drawPlan(plan) {
  const tables = Object.entries(plan).filter(([name, rows]) => name !== "warnings" && Array.isArray(rows) && rows.length > 0);
  return [
    h("p", {}, prose(plan.summary)),
    warningsOf(plan),
    h("p", {}, "Nothing was changed. To do it, type:"),
    h("pre", { tabindex: 0, class: "command" }, plan.command),
    tables.map(([name, rows]) => [h("h3", {}, name[0].toUpperCase() + name.slice(1).replace(/_/g, " ")), plainTable(rows)]),
  ];
}

export function drawNextStep(flow, [advice, names]) {
  const fields = [select("Step", "step", names.map((name) => [name, steps[name].title])), input("Topics", "topics", { placeholder: "all" })];
  const dryRun = async ({ step, ...values }) => {
    const { path, more, isBack } = steps[step];
    const [from, to] = isBack ? [flow.target, flow.source] : [flow.source, flow.target];
    return drawPlan(await get(path, { from, to, ...more, ...values }));
  };
  return section(`Next step for ${flow.flow}`, h("p", {}, advice), names.length > 0 && form(fields, "Show the dry run", dryRun));
}
