import { post } from "./api.js";
import { lagChart } from "./chart.js";
import { badge, h, report, section } from "./dom.js";
import { ago, count, duration, literal, number } from "./format.js";
import { toneOf } from "./status.js";
import { table, warningsOf } from "./table.js";

const notesOf = (link) =>
  [
    link.reason,
    link.lag_records === null && link.last_known_lag !== null && `last known lag ${number(link.last_known_lag)}, ${ago(link.lag_seen_at)}`,
    link.lost_ranges && `lost ${link.lost_ranges}`,
    link.skipped > 0 && `skipped ${count(link.skipped, "record")}`,
  ].filter(Boolean).join("; ");

export function linksPage({ session, parameters }) {
  const output = h("output");

  function orderButton(link) {
    if (link.state === "promoted") return null;
    const [order, text] = link.state === "paused" ? ["resume", "Resume"] : ["pause", "Pause"];
    const click = () => {
      if (order === "pause" && !window.confirm(`Stop copying all of ${link.topic} from ${link.source} to ${link.target}?`)) return;
      report(output, async () => {
        const data = await post(order, { from: link.source, to: link.target, topics: literal(link.topic) });
        return [h("p", {}, data.summary), warningsOf(data)];
      });
    };
    return h("button", { click, "aria-label": `${text} ${link.topic}`, "data-key": `${link.flow} ${link.topic} ${link.partition}` }, text);
  }

  const links = table(
    [
      { key: "flow", title: "Flow" },
      { key: "topic", title: "Topic" },
      { key: "partition", title: "Partition", numeric: true },
      { key: "state", title: "State", cell: (link) => badge(link.state, toneOf(link.state)) },
      { key: "rate", title: "Records/s", numeric: true },
      { key: "lag_records", title: "Lag", numeric: true, cell: (link) => number(link.lag_records) },
      { key: "lag_seconds", title: "Age", numeric: true, cell: (link) => duration(link.lag_seconds) },
      { title: "Recent lag", cell: (link) => lagChart(link.lags, "spark") },
      { key: "reason", title: "Notes", cell: notesOf },
      ...(session.role === "operator" ? [{ title: "Topic's copy", cell: orderButton }] : []),
    ],
    { filter: parameters.filter || "", empty: "No topic is being copied." },
  );
  return { title: "Links", element: section(null, output, links.element), update: (status) => links.set(status.links) };
}
