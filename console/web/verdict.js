// Shows the verdict of a status, with the risks behind it and their cures.

import { h } from "./dom.js";
import { count } from "./format.js";
import { badge, linkTo, prose } from "./widgets.js";

const mostShown = 4;
const verdicts = {
  ready: { tone: "good", sign: "M7 12.5l3.5 3.5L17 9", title: "Ready to fail over" },
  "at risk": { tone: "bad", sign: "M12 6.5v7M12 17.5v.1", title: "Not ready to fail over" },
  unknown: { tone: "warn", sign: "M9 9.5a3 3 0 1 1 4.5 2.5Q12 13 12 14M12 17.5v.1", title: "Unknown whether a failover is safe" },
};

const styleOf = (verdict) => verdicts[verdict] || verdicts.unknown;

export const verdictBadge = (verdict) => badge(verdict, styleOf(verdict).tone);
export const worstFirst = (flows) => ["at risk", "unknown", "ready"].flatMap((verdict) => flows.filter((flow) => flow.verdict === verdict));

function riskLine({ kind, flow, name, detail, cure }, namesFlow) {
  const subject = [h("b", {}, name), namesFlow && ` in ${flow}`, ": "];
  return h("li", {}, badge(kind, "warn"), subject, prose(detail), cure && h("span", { class: "cure" }, "Cure: ", prose(cure)));
}

function summaryOf({ flows, summary }) {
  if (flows.length <= 2) return prose(summary);
  return `${flows.filter(({ verdict }) => verdict === "ready").length} of ${count(flows.length, "flow")} are ready.`;
}

const flowLine = ({ flow, verdict, state }) => h("li", { key: flow }, `${flow} `, verdictBadge(verdict), state === "promoted" && " failed over");

export function drawVerdict(status, leadsOn) {
  const { tone, sign, title } = styleOf(status.verdict);
  const isFailedOver = status.flows.length > 0 && status.flows.every(({ state, is_reverse }) => is_reverse || state === "promoted");
  const named = worstFirst(status.flows).filter(({ verdict, state }) => status.flows.length <= 2 || verdict !== "ready" || state === "promoted");
  const shown = status.risks.slice(0, mostShown);
  const warnings = [...new Set(status.warnings)].filter((warning) => !shown.some(({ detail }) => detail === warning));
  const more = status.risks.length - mostShown;
  return h(
    "section",
    { class: `card verdict ${tone}` },
    h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("circle", { cx: 12, cy: 12, r: 12 }), h("path", { d: sign })),
    h(
      "div",
      {},
      leadsOn && (isFailedOver || status.verdict !== "ready") && h("a", { class: "next", href: "#/failover" }, "Next step"),
      h("h2", {}, isFailedOver ? ["Failed over ", verdictBadge(status.verdict)] : title),
      h("p", {}, summaryOf(status), status.left_out.length > 0 && [" The file ", linkTo("failover", {}, "leaves some things out"), " on purpose."]),
      status.flows.length > 1 && h("ul", { class: "flows" }, named.map(flowLine)),
      h(
        "ul",
        { class: "risks" },
        warnings.map((warning) => h("li", {}, badge("warning", "bad"), prose(warning))),
        shown.map((risk) => riskLine(risk, status.flows.length > 1)),
        more > 0 && h("li", {}, linkTo("failover", {}, `And ${more} more`)),
      ),
    ),
  );
}
