// Records that a lost site had and its copy lacked, which were saved when that site came back.

import { get } from "./api.js";
import { flowName, number } from "./format.js";
import { watchEach, whenLoaded } from "./loading.js";
import { table } from "./table.js";
import { badge, card, command, faint, linkTo, prose, warningsOf } from "./widgets.js";

const partitionColumn = { key: "topic", title: "Partition", cell: ({ topic, partition }) => `${topic}-${partition}` };
const offsetsColumn = { key: "first", title: "Offsets", numeric: true, cell: ({ first, last }) => (last === null ? `from ${number(first)}` : `${number(first)}–${number(last)}`) };

function drawRescued(flow, data) {
  const wanted = [
    { ...partitionColumn, cell: (row) => linkTo("topic", { site: flow.source, topic: row.topic, partition: row.partition, offset: row.first }, partitionColumn.cell(row)) },
    { key: "state", title: "State", cell: ({ state }) => badge(state, state === "unread" ? "warn" : "faint") },
    { key: "records", title: "Records", numeric: true },
    offsetsColumn,
    { key: "saved_to", title: "Saved to", wide: true },
    { key: "missed_by", title: "Missed by" },
    { key: "read_by", title: "Read by" },
  ];
  const name = `${flow.source}.${flow.target}`;
  return [
    warningsOf(data),
    table(wanted, data.rescued, { name, empty: "No record has been rescued." }),
    data.lost.length > 0 && [faint("Lost for good:"), table([partitionColumn, offsetsColumn], data.lost, { name: `${name}.lost` })],
    data.rescued.some(({ state }) => state === "unread") && [faint(prose("To append the unread ones to their topics, type this. `--dismiss` in place of `--replay` gives them up.")), command(data.command)],
  ];
}

export function rescuedPage(session) {
  const rescuedIn = watchEach((from, to) => get("rescued", { from, to }), 15000);
  const draw = () => [
    faint("After a forced failover, the lost site may come back with records that were never copied. They are saved, and listed here."),
    session.flows.map((flow) => card(flowName(flow), whenLoaded(rescuedIn(flow.source, flow.target), (data) => drawRescued(flow, data)))),
  ];
  return { title: "Rescued records", draw };
}
