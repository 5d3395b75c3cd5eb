// Follows /api/status, and adds what the pages derive from it: rates, and each topic's links together.

import { get } from "./api.js";
import { flowName, highest, total } from "./format.js";

const shortestPauseMs = 2000;
const linksForEachMs = 2;
const samplesInARate = 5;
const tables = ["flows", "links", "groups", "risks", "left_out", "drills", "gateways"];

// From the worst.
const tones = { stalled: "bad", "no worker": "bad", paused: "warn", "held back": "warn", unknown: "warn", "no topics": "warn", starting: "faint", promoted: "faint", copying: "good" };
const ranks = Object.keys(tones);
const standstills = new Set(["stalled", "no worker", "paused", "promoted"]);

export const toneOf = (state) => tones[state] || "faint";
export const isTrouble = ({ state, risks }) => ["bad", "warn"].includes(toneOf(state)) || risks.length > 0;

// Small differences in lag are left out, so that rows do not trade places at every refresh.
const troubleFirst = (a, b) =>
  isTrouble(b) - isTrouble(a) || ranks.indexOf(a.state) - ranks.indexOf(b.state) || Math.floor(b.lag_seconds / 10) - Math.floor(a.lag_seconds / 10);

export function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

// What is wrong with a site, as far as the flows tell.
export const troubleOn = (site, { flows }) =>
  (flows.some((flow) => flow.source === site && !flow.source_answers) && "does not respond") ||
  (flows.some((flow) => flow.target === site && flow.is_unread) && "cannot be read");

// `earlier` has each link's last offsets with their times. Returns the same with this status's.
function addRates({ links, time_ms: time }, earlier) {
  const kept = new Map();
  for (const link of links) {
    const stands = standstills.has(link.state);
    const seen = stands ? [] : (earlier.get(link.id) || []).filter(({ offset }) => offset !== null).slice(-samplesInARate);
    const [first] = seen;
    link.rate = stands ? 0 : first && link.next_offset !== null ? Math.round((1000 * Math.max(link.next_offset - first.offset, 0)) / (time - first.time)) : null;
    kept.set(link.id, [...seen, { time, offset: link.next_offset }]);
  }
  return kept;
}

// A flow of the file whose target does not respond has no row. Any other flow is a reverse flow.
function matchFlows(status, enabled) {
  const isAmong = (flows, flow) => flows.some((other) => flowName(other) === flowName(flow));
  for (const flow of status.flows) flow.is_reverse = !isAmong(enabled, flow);
  if (status.warnings.length === 0) return;
  const unknowns = Object.fromEntries(["workers", "lag_records", "lag_seconds", "last_known_lag", "read_again"].map((key) => [key, null]));
  const unread = { verdict: "unknown", state: "unknown", is_unread: true, source_answers: true, ...unknowns };
  status.flows.push(...enabled.filter((flow) => !isAmong(status.flows, flow)).map((flow) => ({ ...flow, ...unread })));
}

function topicOf(links) {
  const [worst] = links;
  return {
    ...worst,
    id: `${worst.flow} ${worst.topic}`,
    links,
    partitions: links.length,
    risks: [...new Set(links.flatMap(({ risks }) => risks))],
    rate: total(links, "rate"),
    lag_records: total(links, "lag_records"),
    lag_seconds: highest(links, "lag_seconds"),
    last_known_lag: total(links.map((link) => ({ lag: link.lag_records === null ? link.last_known_lag : link.lag_records })), "lag"),
    lag_seen_at: links.map((link) => link.lag_seen_at).filter(Boolean).sort()[0],
    skipped: total(links, "skipped"),
    lost_ranges: links.some((link) => link.lost_ranges) && "records",
  };
}

function enrich(status, enabled, earlier) {
  matchFlows(status, enabled);
  for (const name of tables) for (const row of status[name]) row.flow = flowName(row);
  const risks = groupBy(status.risks, ({ flow, name }) => `${flow} ${name}`);
  for (const link of status.links) {
    link.name = `${link.topic}-${link.partition}`;
    link.id = `${link.flow} ${link.name}`;
    link.risks = [link.id, `${link.flow} ${link.topic}`].flatMap((key) => risks.get(key) || []).map(({ kind }) => kind);
  }
  status.offsets = addRates(status, earlier);
  status.links.sort(troubleFirst);
  status.topics = [...groupBy(status.links, ({ flow, topic }) => `${flow} ${topic}`).values()].map(topicOf).sort(troubleFirst);
  const byFlow = groupBy(status.links, ({ flow }) => flow);
  for (const flow of status.flows) {
    flow.links = byFlow.get(flow.flow) || [];
    flow.rate = flow.is_unread ? null : total(flow.links, "rate");
  }
  return status;
}

// For when Twinlog responds, but can read no flow's state.
function withoutFlows(failure) {
  return { ...Object.fromEntries(tables.map((name) => [name, []])), verdict: "unknown", warnings: [failure.message], time_ms: Date.now() };
}

export const outdated = (status) => ({ ...status, verdict: "unknown", flows: status.flows.map((flow) => ({ ...flow, verdict: "unknown" })) });

// Calls `listener` with each new status, or with null and the failure. Returns a function that ends it.
export function followStatus(enabled, listener) {
  let isFollowing = true;
  let latest = { links: [], offsets: new Map() };
  (async () => {
    while (isFollowing) {
      if (!document.hidden) {
        const [status, failure] = await get("status").then((data) => [data], (cause) => (cause.status >= 409 ? [withoutFlows(cause)] : [null, cause]));
        if (status && latest.time_ms !== status.time_ms) latest = enrich(status, enabled, latest.offsets);
        if (isFollowing) listener(status && latest, failure);
      }
      const pauseMs = Math.max(shortestPauseMs, latest.links.length / linksForEachMs);
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
  })();
  return () => {
    isFollowing = false;
  };
}
