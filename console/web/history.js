import { get } from "./api.js";
import { duration, flowName, utc } from "./format.js";
import { watch, whenLoaded } from "./loading.js";
import { table } from "./table.js";
import { badge, card, dim, warningsOf } from "./widgets.js";

const tones = { done: "good", failed: "bad" };
const wanted = [
  { key: "command", title: "Command" },
  { key: "started", title: "Started (UTC)", cell: ({ started }) => utc(started) },
  { key: "flow", title: "Flow" },
  { key: "topics", title: "Topics", cell: ({ topics }) => (topics === ".*" ? "all" : topics.replace(/\\x\{2e\}/g, ".")) },
  { key: "user", title: "By", cell: ({ user, host }) => `${user} on ${host}` },
  { key: "seconds", title: "Took", numeric: true, cell: ({ seconds }) => (seconds === null ? dim("–") : duration(seconds)) },
  { key: "result", title: "Result", cell: ({ result }) => badge(result, tones[result] || "warn") },
  { key: "detail", below: true },
];

export function historyPage() {
  const events = watch(() => get("history"), 15000);
  const draw = (data) => {
    const rows = data.history.map((event, index) => ({ ...event, index, flow: flowName(event) })).reverse();
    const options = { filtered: true, identify: ({ index }) => `event ${index}`, empty: "No pause, skip, reset or failover is on record." };
    return [warningsOf(data), card(null, table(wanted, rows, options))];
  };
  return { title: "History", draw: () => whenLoaded(events, draw) };
}
