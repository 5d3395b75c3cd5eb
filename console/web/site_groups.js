// The consumer groups of one site.

import { get } from "./api.js";
import { number, total } from "./format.js";
import { watch, whenLoaded } from "./loading.js";
import { table } from "./table.js";
import { badge, card, dim, figures, linkTo, warningsOf } from "./widgets.js";

export const groupsMs = 5000;

const stateBadge = (state) => badge(state ? state.replace(/\B[A-Z]/g, " $&").toLowerCase() : "unknown", { Stable: "good", Empty: "faint" }[state] || "warn");

// A group without a committed offset has no lag, which is not the same as an unknown one.
export const lagOn = ({ lag, topics, state }) => (lag === null && state && !topics ? dim("no offsets") : number(lag));

export function siteGroups(site) {
  const groups = watch(() => get("groups", { site }), groupsMs);
  const wanted = [
    { key: "group", title: "Group", cell: ({ group }) => linkTo("members", { site, group }, group) },
    { key: "state", title: "State", cell: ({ state }) => stateBadge(state) },
    { key: "members", title: "Members", numeric: true },
    { key: "lag", title: "Lag", numeric: true, cell: lagOn },
    { key: "topics", title: "Topics", wide: true },
  ];
  const options = { filtered: true, identify: ({ group }) => group, empty: "It has no consumer group." };
  return () => whenLoaded(groups, (data) => [warningsOf(data), card(null, table(wanted, data.groups, options))]);
}

export function memberTable(members, withSite) {
  const wanted = [
    { key: "client_id", title: "Client" },
    withSite && { key: "site", title: "Site" },
    { key: "host", title: "Host", cell: ({ host }) => host.replace(/^\//, "") },
    { key: "consumer_id", title: "Member", wide: true, cell: (row) => row.group_instance_id || row.consumer_id },
    { key: "assignment", title: "Assignment", wide: true },
  ];
  return table(wanted, members, { name: "members", empty: "No consumer is running.", identify: (row) => row.consumer_id });
}

export function siteGroupPage(session, { site, group }) {
  const described = watch(() => get("group", { site, group }), groupsMs);
  const orNone = (key) => (row) => (row.current_offset === null ? dim("none") : number(row[key]));
  const wanted = [
    { key: "topic", title: "Partition", cell: ({ topic, partition }) => linkTo("topic", { site, topic, partition }, `${topic}-${partition}`) },
    { key: "current_offset", title: "Committed offset", numeric: true, cell: orNone("current_offset") },
    { key: "log_end_offset", title: "End offset", numeric: true },
    { key: "lag", title: "Lag", numeric: true, cell: orNone("lag") },
    { key: "client_id", title: "Read by" },
  ];
  const draw = (data) => {
    const committed = data.offsets.filter((row) => row.current_offset !== null);
    return [
      warningsOf(data),
      figures(
        { label: "State", value: stateBadge(data.state), detail: `${data.protocol} protocol` },
        { label: "Members", value: number(data.members.length) },
        { label: "Lag", value: committed.length > 0 ? number(total(committed, "lag")) : "–", unit: "records" },
        { label: "Coordinator", value: `Broker ${data.coordinator}` },
      ),
      card("Members", memberTable(data.members)),
      card("Offsets", table(wanted, data.offsets, { filtered: true, empty: "It has no committed offset." })),
    ];
  };
  const parent = [linkTo("site", { site }, `Site ${site}`), " / ", linkTo("site", { site, view: "groups" }, "Groups")];
  return { title: group, parent, tab: `site ${site}`, draw: () => whenLoaded(described, draw) };
}
