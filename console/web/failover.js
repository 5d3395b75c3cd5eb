import { duration } from "./format.js";
import { nextSteps } from "./next_step.js";
import { table } from "./table.js";
import { drawVerdict } from "./verdict.js";
import { verification } from "./verify.js";
import { badge, card, prose, timeAgo } from "./widgets.js";

const flowColumn = { key: "flow", title: "Flow" };

const riskColumns = [
  { key: "kind", title: "Risk", cell: ({ kind }) => badge(kind, "warn") },
  flowColumn,
  { key: "name", title: "Of" },
  { key: "detail", title: "Detail", wide: true },
  { key: "cure", below: true, cell: ({ cure }) => cure && ["Cure: ", prose(cure)] },
];
const leftOutColumns = [flowColumn, { key: "kind", title: "Kind" }, { key: "count", title: "Count", numeric: true }, { key: "names", title: "Names", wide: true }];
const drillColumns = [
  { key: "name", title: "Plan" },
  flowColumn,
  { key: "started", title: "Started", cell: ({ started }) => timeAgo(started) },
  { key: "seconds", title: "Took", numeric: true, cell: ({ seconds }) => duration(seconds) },
  { key: "passed", title: "Result", cell: ({ passed }) => badge(passed ? "passed" : "failed", passed ? "good" : "bad") },
  { key: "failures", title: "Failures", wide: true },
];

// Verdicts change by themselves, and a card with a command must not move under the pointer.
const failedOverFirst = (flows) => [...flows].sort((a, b) => (b.state === "promoted") - (a.state === "promoted") || a.flow.localeCompare(b.flow));

export function failoverPage(session) {
  const drawStep = nextSteps();
  const drawVerification = verification(session);
  function draw(status) {
    const flows = status.flows.filter((flow) => !flow.is_reverse);
    const noRisk = status.verdict === "ready" ? "None." : "None is known.";
    return [
      drawVerdict(status),
      failedOverFirst(flows).map((flow) => drawStep(flow, status)),
      card("Verify the copy", drawVerification(flows)),
      card("Risks", table(riskColumns, status.risks, { filtered: true, empty: noRisk })),
      status.left_out.length > 0 && card("Left out on purpose", table(leftOutColumns, status.left_out, { name: "omitted" })),
      card("Last drills", table(drillColumns, status.drills, { name: "drills", empty: "No live drill is on record; see `twinlog drill --help`." })),
    ];
  }
  return { title: "Failover", needsStatus: true, draw };
}
