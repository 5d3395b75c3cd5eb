// Follows /api/status, and adds what only a series of responses shows: rates, and the history of lag.

import { get } from "./api.js";
import { flowName } from "./format.js";

export const samplesKept = 90;
const pauseMs = 2000;
const samplesInARate = 5;

// From the worst.
const tones = { stalled: "bad", "no worker": "bad", paused: "warn", "held back": "warn", "no topics": "warn", starting: "faint", promoted: "faint", copying: "good" };
const ranks = Object.keys(tones);
const standstills = new Set(["stalled", "no worker", "paused", "promoted"]);

export const toneOf = (state) => tones[state] || "faint";

let times = [];
let histories = new Map();

function remember(key, row, next, kept) {
  const history = histories.get(key) || { lags: [], offsets: [] };
  history.lags = [...history.lags.slice(1 - samplesKept), row.lag_records];
  history.offsets = [...history.offsets.slice(-samplesInARate), next];
  kept.set(key, history);
  row.lags = history.lags;
  const [first] = history.offsets;
  const seconds = (times[times.length - 1] - times[times.length - history.offsets.length]) / 1000;
  if (standstills.has(row.state)) history.offsets = [next];
  row.rate = standstills.has(row.state) ? 0 : seconds > 0 && first !== null && next !== null ? Math.round(Math.max(next - first, 0) / seconds) : null;
}

// A flow of the file whose target does not respond has no row. Any other flow is a reverse flow.
function matchFlows(status, enabled) {
  const isAmong = (flows, flow) => flows.some((other) => flowName(other) === flowName(flow));
  for (const flow of status.flows) flow.is_reverse = !isAmong(enabled, flow);
  if (status.warnings.length === 0) return;
  const unknown = { verdict: "unknown", state: "unknown", is_unread: true, source_answers: true, lag_records: null, last_known_lag: null };
  status.flows.push(...enabled.filter((flow) => !isAmong(status.flows, flow)).map((flow) => ({ ...flow, ...unknown })));
}

function enrich(status, enabled) {
  matchFlows(status, enabled);
  const kept = new Map();
  const rates = new Map();
  times = [...times.slice(-samplesInARate), status.time_ms];
  for (const row of [...status.flows, ...status.links, ...status.groups, ...status.risks, ...status.left_out, ...status.drills, ...status.gateways]) row.flow = flowName(row);
  for (const link of status.links) {
    remember(`${link.flow} ${link.topic} ${link.partition}`, link, link.next_offset, kept);
    if (link.rate !== null) rates.set(link.flow, (rates.get(link.flow) || 0) + link.rate);
  }
  for (const flow of status.flows) {
    remember(flow.flow, flow, null, kept);
    flow.rate = rates.has(flow.flow) ? rates.get(flow.flow) : null;
  }
  histories = kept;
  status.links.sort((a, b) => ranks.indexOf(a.state) - ranks.indexOf(b.state) || Math.floor(b.lag_seconds / 10) - Math.floor(a.lag_seconds / 10));
  return status;
}

// For when Twinlog responds, but can read no flow's state.
function withoutFlows(failure) {
  const tables = Object.fromEntries(["flows", "links", "groups", "risks", "left_out", "drills", "gateways"].map((name) => [name, []]));
  return { ...tables, verdict: "unknown", warnings: [failure.message], time_ms: Date.now() };
}

// Calls `listener` with each new status, or with null and the failure. Returns a function that ends it.
export function followStatus(enabled, listener) {
  let isFollowing = true;
  let latest = null;
  (async () => {
    while (isFollowing) {
      if (!document.hidden) {
        const [status, failure] = await get("status").then((data) => [data], (cause) => (cause.status >= 409 ? [withoutFlows(cause)] : [null, cause]));
        if (status && !(latest && latest.time_ms === status.time_ms)) latest = enrich(status, enabled);
        if (isFollowing) listener(status && latest, failure);
      }
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
  })();
  return () => {
    isFollowing = false;
  };
}
