// One topic on one site: its messages, partitions and settings.

import { get } from "./api.js";
import { bytes, number, total } from "./format.js";
import { watch, whenLoaded } from "./loading.js";
import { messageBrowser } from "./messages.js";
import { changing } from "./site.js";
import { table } from "./table.js";
import { badge, card, columns, faint, figures, form, input, linkTo, nothingHere, tabs } from "./widgets.js";

const views = [["messages", "Messages"], ["partitions", "Partitions"], ["settings", "Settings"]];
const settingColumns = [{ key: "name", title: "Name" }, { key: "value", title: "Value" }];

const troubleOf = ({ leader, replicas, in_sync: inSync }) => (leader === null ? 2 : Number(inSync.split(",").length < replicas.split(",").length));
const healths = [["in sync", "good"], ["under-replicated", "warn"], ["no leader", "bad"]];
const partitionColumns = [
  { key: "partition", title: "Partition" },
  { key: "trouble", title: "Health", cell: ({ trouble }) => badge(...healths[trouble]) },
  { key: "leader", title: "Leader" },
  { key: "replicas", title: "Replicas" },
  { key: "in_sync", title: "In sync" },
  { key: "start_offset", title: "Start offset", numeric: true },
  { key: "end_offset", title: "End offset", numeric: true },
  { key: "size_bytes", title: "Size", numeric: true, cell: (row) => bytes(row.size_bytes) },
];

function headlines({ partitions }) {
  const [starts, ends] = [total(partitions, "start_offset"), total(partitions, "end_offset")];
  const troubled = partitions.filter(troubleOf).length;
  return figures(
    { label: "Records, at most", value: number(starts === null || ends === null ? null : ends - starts) },
    { label: "Size", value: bytes(total(partitions, "size_bytes")) },
    { label: "Partitions", value: number(partitions.length) },
    { label: "Not in sync", value: number(troubled), unit: "partitions", tone: troubled > 0 && "bad" },
  );
}

function changeForms(where, described) {
  const [growing, moving] = ["partitions", "replicas"].map((path) => changing(path, where, described));
  const field = input("Partitions in all", "partitions", { type: "number", min: 2, required: true });
  const wishes = [
    input("Replicas", "replicas", { type: "number", min: 1, placeholder: "as now" }),
    input("On brokers", "brokers", { placeholder: "all", size: 8 }),
    input("Only partition", "partition", { type: "number", min: 0, placeholder: "all" }),
  ];
  return () =>
    columns(
      card("Add partitions", faint("Keys then go to other partitions than before, and this cannot be undone."), form(field, "Add", growing)),
      card("Change replicas", faint("Records are copied at full speed; twinlog reassign has a throttle."), form(wishes, "Move", moving)),
    );
}

export function topicPage(session, { site, topic, view = session.role ? "messages" : "partitions" }) {
  const described = watch(() => get("topic", { site, topic }), 5000);
  const drawForms = session.role === "operator" && changeForms({ site, topic }, described);
  const drawMessages = view === "messages" && session.role && messageBrowser(session.sites.find((each) => each.site === site) || { site }, topic);

  function drawView({ partitions, settings }) {
    if (drawMessages) return drawMessages(partitions.length);
    if (view === "messages") return nothingHere("Messages need a login", "Add a user with `twinlog passwd`, and name its file in `http.users`.");
    if (view === "settings") return card(null, table(settingColumns, settings, { empty: "All are the broker's defaults." }));
    const rows = partitions.map((row) => ({ ...row, trouble: troubleOf(row) })).sort((a, b) => b.trouble - a.trouble);
    return [card(null, table(partitionColumns, rows, { identify: ({ partition }) => `partition ${partition}` })), drawForms && drawForms()];
  }
  const draw = (data) => [headlines(data), tabs("topic", { site, topic }, session.role ? views : [views[1], views[2], views[0]], view), drawView(data)];
  return { title: topic, parent: [linkTo("site", { site }, `Site ${site}`), " / Topics"], tab: `site ${site}`, draw: () => whenLoaded(described, draw) };
}
