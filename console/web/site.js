// One site's topics, groups and brokers.

import { get, post } from "./api.js";
import { h } from "./dom.js";
import { bytes, count, number, total } from "./format.js";
import { action, watch, whenLoaded } from "./loading.js";
import { siteGroups } from "./site_groups.js";
import { table } from "./table.js";
import { badge, card, dim, faint, figures, form, input, linkTo, note, tabs, warningsOf } from "./widgets.js";

const views = [["topics", "Topics"], ["groups", "Groups"], ["brokers", "Brokers"]];
const brokerColumns = [
  { key: "id", title: "Broker" },
  { key: "address", title: "Address" },
  { key: "rack", title: "Rack", cell: ({ rack }) => rack || dim("none") },
  { key: "leaders", title: "Leads", numeric: true },
  { key: "replicas", title: "Replicas", numeric: true },
];

// An action whose change `watched` then shows.
export const changing = (path, fixed, watched) =>
  action(async (values) => {
    const { summary } = await post(path, { ...fixed, ...values });
    setTimeout(watched.reload, 500); // Brokers learn of a change shortly after the controller.
    return note("good", summary);
  });

function healthOf(topic) {
  if (topic.leaderless > 0) return badge(`${topic.leaderless} without a leader`, "bad");
  return topic.under_replicated > 0 ? badge(`${topic.under_replicated} under-replicated`, "warn") : badge("in sync", "good");
}

function headlines({ brokers, topics }) {
  const [leaderless, thin] = [total(topics, "leaderless"), total(topics, "under_replicated")];
  return figures(
    { label: "Brokers", value: number(brokers.length), detail: brokers.length > 0 && brokers[0].address },
    { label: "Topics", value: number(topics.length), detail: count(total(topics, "partitions"), "partition") },
    { label: "Size", value: bytes(total(topics, "size_bytes")), detail: "of one replica each" },
    { label: "Under-replicated", value: number(thin), unit: "partitions", tone: leaderless + thin > 0 && "bad", detail: `${number(leaderless)} without a leader` },
  );
}

function topicTable(site, topics) {
  const wanted = [
    { key: "topic", title: "Topic", cell: ({ topic, internal }) => [linkTo("topic", { site, topic }, topic), internal && [" ", badge("internal", "kind")]] },
    { key: "under_replicated", title: "Health", cell: healthOf },
    { key: "partitions", title: "Partitions", numeric: true },
    { key: "replicas", title: "Replicas", numeric: true },
    { key: "size_bytes", title: "Size", numeric: true, cell: (row) => bytes(row.size_bytes) },
  ];
  const rows = [...topics].sort((a, b) => b.leaderless - a.leaderless || b.under_replicated - a.under_replicated || a.internal - b.internal);
  return table(wanted, rows, { filtered: true, identify: ({ topic }) => topic, empty: "It has no topics." });
}

export function sitePage(session, { site = (session.sites[0] || {}).site, view = "topics" }) {
  const described = watch(() => get("site", { site }), 10000);
  const creating = changing("topic", { site }, described);
  const fields = [
    input("Name", "topic", { required: true }),
    input("Partitions", "partitions", { type: "number", min: 1, value: 1 }),
    input("Replicas", "replicas", { type: "number", min: 1, placeholder: "default" }),
  ];
  const drawGroups = view === "groups" && siteGroups(site);

  function drawView({ brokers, topics, cluster_id: cluster }) {
    if (drawGroups) return drawGroups();
    if (view === "brokers") return card(null, table(brokerColumns, brokers), faint("Cluster ", h("code", {}, cluster)));
    return [card(null, topicTable(site, topics)), session.role === "operator" && card("Create a topic", form(fields, "Create", creating))];
  }
  const draw = (data) => [warningsOf(data), headlines(data), tabs("site", { site }, views, view), drawView(data)];
  return { title: `Site ${site}`, tab: `site ${site}`, draw: () => whenLoaded(described, draw) };
}
