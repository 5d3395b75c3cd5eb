// What to do next with each flow, at every stage of a failover, with its dry run and the command to type.

import { get } from "./api.js";
import { stateBadge } from "./copy_columns.js";
import { h } from "./dom.js";
import { action } from "./loading.js";
import { plainTable, titleOf } from "./table.js";
import { verdictBadge } from "./verdict.js";
import { command, faint, form, input, prose, select, warningsOf } from "./widgets.js";

const steps = {
  planned: { title: "Planned failover", path: "failover" },
  forced: { title: "Forced failover", path: "failover", more: { force: true } },
  reverse: { title: "Reverse", path: "reverse", isBack: true },
  failback: { title: "Failback", path: "failback", isBack: true },
  rescued: { title: "Replay the rescued records", path: "rescued" },
};

const stage = (advice, ...names) => ({ advice, names });

// The advice, and the names of the steps that apply, with the advised one first.
export function stageOf(flow, status) {
  const { source, target } = flow;
  const phases = new Set(flow.links.map((link) => link.phase));
  const has = (kind) => status.risks.some((risk) => risk.flow === flow.flow && risk.kind === kind);
  if (flow.is_unread) return stage(`This flow's state on ${target} cannot be read. Bring ${target} back, if it is down.`);
  if (has("switch under way")) return stage("A switch is under way. Let it end.");
  if (!flow.source_answers) {
    return flow.state === "promoted"
      ? stage(`${target} is live, and has the only copy. Bring ${source} back, and then reverse the flow.`)
      : stage(`${source} does not respond. If it is lost, fail over by force.`, "forced", "planned");
  }
  const rest = phases.has("mirroring") ? ["planned"] : [];
  const isCopiedBack = status.flows.some((other) => !other.is_reverse && other.source === target && other.target === source) && !has("no second copy");
  if (phases.has("promoted") && isCopiedBack) return stage(`${target} is live, and the flow back copies its records to ${source}. Fail back when you want to return.`, "failback", "reverse", ...rest);
  if (phases.has("promoted")) return stage(`${target} is live. Reverse the flow, so that its new records have a copy on ${source}.`, "reverse", "failback", ...rest);
  if (phases.has("reversed")) return stage(`${target} is live, and is copied to ${source}. Fail back when you want to return.`, "failback", ...rest);
  if (has("unread rescued records")) return stage("Rescued records have not been read. Replay them, or dismiss them.", "rescued", "planned", "forced");
  const duty = { ready: "Nothing needs doing.", "at risk": "Cure the risks." }[flow.verdict] || "Not all could be checked.";
  return stage(`${source} is copied to ${target}. ${duty}`, "planned", "forced");
}

function drawPlan(plan) {
  const tables = Object.entries(plan).filter(([name, rows]) => name !== "warnings" && Array.isArray(rows) && rows.length > 0);
  return [
    h("p", {}, prose(plan.summary)),
    warningsOf(plan),
    faint("Nothing was changed. To do it, type:"),
    command(plan.command),
    tables.map(([name, rows]) => [h("h3", {}, titleOf(name)), plainTable(rows, { name })]),
  ];
}

const dryRunOf = ({ source, target }) =>
  action(async ({ step, ...values }) => {
    const { path, more, isBack } = steps[step];
    const [from, to] = isBack ? [target, source] : [source, target];
    const plan = await get(path, { from, to, ...more, ...values });
    return () => drawPlan(plan);
  });

// Returns a function that draws a flow's card. A dry run is shown until the steps that apply change.
export function nextSteps() {
  const dryRuns = new Map();
  return (flow, status) => {
    const { advice, names } = stageOf(flow, status);
    const key = `${flow.flow} ${names}`;
    if ((dryRuns.get(flow.flow) || {}).key !== key) dryRuns.set(flow.flow, { key, dryRun: dryRunOf(flow) });
    const fields = [select("Step", "step", names.map((name) => [name, steps[name].title])), input("Topics", "topics", { placeholder: "all" })];
    return h(
      "section",
      { key, class: "card" },
      h("h2", {}, `Next step for ${flow.flow}`, verdictBadge(flow.verdict), !flow.is_unread && stateBadge(flow.state)),
      h("p", { class: "advice" }, advice),
      names.length > 0 && form(fields, "Show the dry run", dryRuns.get(flow.flow).dryRun),
    );
  };
}
