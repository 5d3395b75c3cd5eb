// What in a status needs attention, and whether a failover now would be safe.

import { badge, h, linkTo } from "./dom.js";
import { count, duration } from "./format.js";
import { toneOf } from "./status.js";

const mostShown = 8;
const longLagSeconds = 60;

function linkTroubles(link) {
  const tone = toneOf(link.state);
  const found = [];
  if (tone === "bad" || tone === "warn") found.push([tone, link.state, link.reason]);
  else if (link.lag_seconds > longLagSeconds) found.push(["warn", "lagging", `more than ${duration(longLagSeconds)} behind`]);
  if (link.lost_ranges) found.push(["warn", "lost records", `the source deleted offsets ${link.lost_ranges} before they were copied`]);
  if (link.skipped > 0) found.push(["warn", "skipped", count(link.skipped, "record")]);
  return found;
}

// The worst first. Links with the same trouble share a line.
export function troublesOf(status) {
  const shared = new Map();
  for (const link of status.links) {
    for (const [tone, kind, detail] of linkTroubles(link)) {
      const key = [link.flow, kind, detail].join("\n");
      if (!shared.has(key)) shared.set(key, { tone, kind, detail, link, links: 0 });
      shared.get(key).links += 1;
    }
  }
  const ofLinks = [...shared.values()].map(({ link, links, ...trouble }) => ({
    ...trouble,
    subject: linkTo("links", { filter: links === 1 || trouble.kind !== link.state ? link.topic : link.state },
      `${link.flow} ${link.topic}-${link.partition}${links > 1 ? ` and ${count(links - 1, "more link")}` : ""}`),
  }));
  const lastDrills = status.flows.map(({ flow }) => status.drills.find((drill) => drill.flow === flow));
  return [
    ...status.warnings.map((detail) => ({ tone: "bad", kind: "unreachable", detail })),
    ...ofLinks,
    ...status.flows.filter(({ state }) => state === "no topics" || (state === "no worker" && ofLinks.length === 0))
      .map(({ state, flow }) => ({ tone: toneOf(state), kind: state, subject: flow })),
    ...lastDrills.filter((drill) => drill && !drill.passed)
      .map((drill) => ({ tone: "warn", kind: "drill failed", subject: drill.flow, detail: drill.failures })),
    ...status.risks.filter(({ kind }) => !kind.startsWith("excluded"))
      .map((risk) => ({ tone: "warn", kind: risk.kind, subject: `${risk.flow} ${risk.name}`, detail: risk.detail })),
  ].sort((a, b) => (b.tone === "bad") - (a.tone === "bad"));
}

export function drawVerdict(status) {
  const troubles = troublesOf(status);
  const isFailedOver = status.flows.some(({ state }) => state === "promoted");
  const tone = troubles.length > 0 ? troubles[0].tone : isFailedOver ? "warn" : "good";
  const titles = { bad: "Not ready to fail over", warn: "A failover needs a look first", good: "Ready to fail over" };
  const excluded = status.risks.filter(({ kind }) => kind.startsWith("excluded")).length;
  const line = ({ tone: own, kind, subject, detail }) => h("li", {}, badge(kind, own), subject, subject && detail && ": ", detail);
  return h(
    "section",
    { class: `verdict ${tone}` },
    h("h2", {}, isFailedOver ? "Failed over" : titles[tone]),
    h("p", {}, status.summary, excluded > 0 && [" The file leaves out ", linkTo("failover", {}, `${excluded} of the topics and groups`), "."]),
    h("ul", {}, troubles.slice(0, mostShown).map(line), troubles.length > mostShown && h("li", {}, `And ${troubles.length - mostShown} more.`)),
  );
}
