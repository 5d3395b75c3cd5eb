// Shows the verdict of a status, with the risks behind it and their cures.

import { badge, h, linkTo, prose } from "./dom.js";

const mostShown = 8;
const verdicts = {
  ready: { tone: "good", title: "Ready to fail over" },
  "at risk": { tone: "bad", title: "Not ready to fail over" },
  unknown: { tone: "warn", title: "Unknown whether a failover is safe" },
};

const styleOf = (verdict) => verdicts[verdict] || verdicts.unknown;

export const verdictBadge = (verdict) => badge(verdict, styleOf(verdict).tone);

function riskLine({ kind, flow, name, detail, cure }) {
  return h("li", {}, badge(kind, "warn"), `${flow} ${name}: `, prose(detail), cure && [" ", h("strong", {}, "Cure:"), " ", prose(cure)]);
}

const flowLine = ({ flow, verdict, state }) => h("li", {}, `${flow} `, verdictBadge(verdict), state === "promoted" && "failed over");

export function drawVerdict(status) {
  const { tone, title } = styleOf(status.verdict);
  const isFailedOver = status.flows.every(({ state, is_reverse }) => is_reverse || state === "promoted");
  const more = status.risks.length - mostShown;
  return h(
    "section",
    { class: `verdict ${tone}` },
    h("h2", {}, isFailedOver ? ["Failed over ", verdictBadge(status.verdict)] : title),
    status.flows.length > 1 && h("ul", { class: "flows" }, status.flows.map(flowLine)),
    h("p", {}, prose(status.summary), status.left_out.length > 0 && [" The file ", linkTo("failover", {}, "leaves some things out"), " on purpose."]),
    h(
      "ul",
      {},
      status.warnings.map((warning) => h("li", {}, badge("warning", "bad"), prose(warning))),
      status.risks.slice(0, mostShown).map(riskLine),
      more > 0 && h("li", {}, linkTo("failover", {}, `And ${more} more.`)),
    ),
  );
}
