// The topics that the flows copy, and their partitions.

import { get, post } from "./api.js";
import { ageColumn, lagColumn, rateColumn, stateBadge, stateColumn } from "./copy_columns.js";
import { h } from "./dom.js";
import { bytes, count, duration, flowName, literal, number } from "./format.js";
import { action, freshData, watch, watchEach } from "./loading.js";
import { table } from "./table.js";
import { badge, card, figures, linkTo, note, nothingHere, prose, tabs, warningsOf } from "./widgets.js";

const sizesMs = 15000;
const identify = ({ id }) => id;
const views = [["topics", "Topics"], ["partitions", "All partitions"]];

function notesOf({ state, risks, reason, lost_ranges: lost, skipped }) {
  const notes = [reason, lost && `lost ${lost}`, skipped > 0 && `skipped ${count(skipped, "record")}`].filter(Boolean);
  const kinds = [...new Set(risks)].filter((kind) => kind !== state);
  return (kinds.length > 0 || notes.length > 0) && [kinds.map((kind) => [badge(kind, "warn"), " "]), prose(notes.join("; "))];
}

const notesColumn = { key: "reason", below: true, cell: notesOf };
const sizeColumn = { key: "size", title: "Size", numeric: true, cell: ({ size }) => bytes(size) };
const flowColumn = { key: "flow", title: "Flow" };
const partitionsOf = (row, text) => linkTo("links", { from: row.source, to: row.target, topic: row.topic }, text);

const ordering = () =>
  action(async (order, { source, target, topic }) => {
    const data = await post(order, { from: source, to: target, topics: literal(topic) });
    return [note("good", data.summary), warningsOf(data)];
  });

function orderButton(row, orders) {
  const [order, text] = row.state === "paused" ? ["resume", "Resume"] : ["pause", "Pause"];
  const click = () => (order === "resume" || confirm(`Stop copying all of ${row.topic} from ${row.source} to ${row.target}?`)) && orders.run(order, row);
  return row.state !== "promoted" && h("button", { click, "aria-label": `${text} ${row.topic}` }, text);
}

const unreadFlows = ({ flows }) => flows.filter((flow) => flow.is_unread).map(({ flow }) => note("warn", `${flow} is missing here, since its target cannot be read.`));

export function topicsPage(session, { view = "topics" }) {
  const orders = ordering();
  const sizesOn = watchEach(async (site) => new Map((await get("site", { site })).topics.map((row) => [row.topic, row.size_bytes])), sizesMs);
  const options = { filtered: true, identify, empty: "No topic is being copied." };

  function topicTable({ topics }) {
    for (const row of topics) {
      const sizes = freshData(sizesOn(row.source));
      row.size = sizes && sizes.has(row.topic) ? sizes.get(row.topic) : null;
    }
    const wanted = [
      { key: "topic", title: "Topic", cell: (row) => partitionsOf(row, row.topic) },
      flowColumn,
      stateColumn,
      { key: "partitions", title: "Partitions", numeric: true },
      sizeColumn,
      rateColumn,
      lagColumn,
      ageColumn,
      notesColumn,
      session.role === "operator" && { title: "Copying", cell: (row) => orderButton(row, orders) },
    ];
    return table(wanted, topics, options);
  }

  const nameColumn = { key: "name", title: "Partition", cell: (row) => partitionsOf(row, row.name) };
  const linkTable = ({ links }) => table([nameColumn, flowColumn, stateColumn, rateColumn, lagColumn, ageColumn, notesColumn], links, options);
  const draw = (status) => [tabs("topics", {}, views, view), unreadFlows(status), orders.view(), card(null, (view === "topics" ? topicTable : linkTable)(status))];
  return { title: "Topics", needsStatus: true, draw };
}

// One topic's links.
export function linksPage(session, { from, to, topic }) {
  if (!topic) return { ...topicsPage(session, { view: "partitions" }), tab: "topics" };
  const flow = flowName({ source: from, target: to });
  const orders = ordering();
  const onSource = watch(() => get("topic", { site: from, topic }), sizesMs);

  function draw(status) {
    const row = status.topics.find(({ id }) => id === `${flow} ${topic}`);
    if (!row) return [unreadFlows(status), nothingHere("No partitions", `The status of ${flow} does not list this topic.`)];
    const sizes = new Map((freshData(onSource) || { partitions: [] }).partitions.map((each) => [each.partition, each.size_bytes]));
    for (const link of row.links) link.size = sizes.has(link.partition) ? sizes.get(link.partition) : null;
    const isCopied = row.state !== "promoted";
    const wanted = [
      { key: "name", title: "Partition", cell: ({ name, partition }) => linkTo("topic", { site: from, topic, partition }, name) },
      stateColumn,
      sizeColumn,
      { key: "next_offset", title: "Next offset", numeric: true },
      rateColumn,
      lagColumn,
      ageColumn,
      notesColumn,
    ];
    return [
      figures(
        { label: "State", value: stateBadge(row.state), detail: `guarantee: ${row.guarantee}` },
        { label: "Throughput", value: isCopied ? number(row.rate) : "–", unit: "records/s" },
        { label: "Lag", value: isCopied ? number(row.lag_records) : "–", unit: "records", detail: isCopied && row.lag_seconds !== null && `behind by ${duration(row.lag_seconds)}` },
        { label: "Partitions", value: number(row.partitions), detail: linkTo("topic", { site: from, topic }, `Messages on ${from}`) },
      ),
      orders.view(),
      card(["Partitions", session.role === "operator" && orderButton(row, orders)], table(wanted, row.links, { filtered: true, identify })),
    ];
  }
  return { title: topic, parent: [linkTo("topics", {}, "Topics"), ` / ${flow}`], tab: "topics", needsStatus: true, draw };
}
