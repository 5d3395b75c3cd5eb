import { get } from "./api.js";
import { badge, faint, h, linkTo, report, section } from "./dom.js";
import { duration, flowName, literal, number } from "./format.js";
import { table, warningsOf } from "./table.js";

const tones = { ahead: "bad", "no checkpoint": "warn", excluded: "warn", current: "good" };
const isTrouble = (group) => group.state in tones && group.state !== "current";

export function groupsPage() {
  const groups = table(
    [
      { key: "flow", title: "Flow" },
      { key: "group", title: "Group", cell: (row) => linkTo("group", { from: row.source, to: row.target, group: row.group }, row.group) },
      { key: "state", title: "State", cell: (row) => badge(row.state, tones[row.state] || "faint") },
      { key: "read_again", title: "Would read again", numeric: true },
      { key: "checkpoint_age_seconds", title: "Checkpoint's age", numeric: true, cell: (row) => duration(row.checkpoint_age_seconds) },
      { key: "reason", title: "Notes" },
    ],
    { filter: "", empty: "No consumer group reads a copied topic." },
  );
  const update = (status) => groups.set([...status.groups].sort((a, b) => isTrouble(b) - isTrouble(a)));
  return { title: "Groups", element: section(null, groups.element), update };
}

export function groupPage({ parameters: { from, to, group } }) {
  const translated = (key) => (row) => row[key] !== null && `${row[`${key}_exact`] ? "" : "inexact: "}${number(row[key])}`;
  const positions = table(
    [
      { key: "topic", title: "Topic" },
      { key: "partition", title: "Partition", numeric: true },
      { key: "source_offset", title: `Committed offset on ${from}`, numeric: true },
      { key: "to_target", title: `Translated to ${to}`, numeric: true, cell: translated("to_target") },
      { key: "target_offset", title: `Committed offset on ${to}`, numeric: true },
      { key: "to_source", title: `Translated to ${from}`, numeric: true, cell: translated("to_source") },
    ],
    { filter: "", empty: "It has no committed offset in a copied topic." },
  );
  const output = h("div");
  const load = () =>
    report(output, async () => {
      const data = await get("offsets", { from, to, groups: literal(group) });
      return [warningsOf(data), positions.set(data.positions), faint(data.summary)];
    });
  load();
  return { title: `Group ${group}`, tab: "groups", element: section(flowName({ source: from, target: to }), output, h("button", { click: load }, "Refresh")) };
}
