import { get } from "./api.js";
import { badge, h, report, section } from "./dom.js";
import { duration, flowName } from "./format.js";
import { table, warningsOf } from "./table.js";

const tones = { done: "good", failed: "bad" };

export function historyPage() {
  const events = table(
    [
      { key: "started", title: "Started" },
      { key: "flow", title: "Flow" },
      { key: "command", title: "Command" },
      { key: "topics", title: "Topics", cell: ({ topics }) => (topics === ".*" ? "all" : topics) },
      { key: "user", title: "By", cell: ({ user, host }) => `${user} on ${host}` },
      { key: "seconds", title: "Took", numeric: true, cell: ({ seconds }) => duration(seconds) },
      { key: "result", title: "Result", cell: ({ result }) => badge(result, tones[result] || "warn") },
      { key: "detail", title: "Detail" },
    ],
    { filter: "", empty: "Nothing has been paused, skipped, reset or failed over." },
  );
  const output = h("div");
  const load = () =>
    report(output, async () => {
      const data = await get("history");
      return [warningsOf(data), events.set(data.history.map((event) => ({ ...event, flow: flowName(event) })).reverse())];
    });
  load();
  return { title: "History", element: section(null, output, h("button", { click: load }, "Refresh")) };
}
