// The consumer groups that read the flows' topics, on both sites.

import { get } from "./api.js";
import { duration, flowName, literal, number, total } from "./format.js";
import { freshData, watch, watchEach, whenLoaded } from "./loading.js";
import { groupsMs, lagOn, memberTable } from "./site_groups.js";
import { table } from "./table.js";
import { badge, card, dim, faint, figures, linkTo, note, warningsOf } from "./widgets.js";

const tones = { ahead: "bad", "no checkpoint": "warn", unknown: "warn", current: "good" };
const stateBadge = (state) => badge(state, tones[state] || "faint");
const isMoved = ({ state }) => state !== "excluded" && state !== "failed over";
const absent = { members: 0, lag: null, topics: "", state: "Absent" };
const unknown = { members: null, lag: null };

export const groupIsTrouble = ({ state }) => state === "ahead" || state === "no checkpoint";

export function groupsPage() {
  const groupsOn = watchEach(async (site) => {
    const data = await get("groups", { site });
    return { ...data, byName: new Map(data.groups.map((row) => [row.group, row])) };
  }, groupsMs);

  // A list with a warning may lack a group that is there.
  function on(site, group) {
    const data = freshData(groupsOn(site));
    return (data && (data.byName.get(group) || (data.warnings.length === 0 && absent))) || unknown;
  }

  function joined(row) {
    const [here, there] = [on(row.source, row.group), on(row.target, row.group)];
    return { ...row, here, there, members: total([here, there], "members"), source_lag: here.lag, target_lag: there.lag };
  }

  const membersOf = ({ here, there, source, target }) =>
    [[here, source], [there, target]].filter(([side]) => side.members !== 0).map(([side, site]) => `${number(side.members)} on ${site}`).join(", ") || dim("none");
  const ifMoved = (draw) => (row) => (isMoved(row) ? draw(row) : dim("–"));
  const wanted = [
    { key: "group", title: "Group", cell: (row) => linkTo("group", { from: row.source, to: row.target, group: row.group }, row.group) },
    { key: "flow", title: "Flow" },
    { key: "state", title: "Checkpoint", cell: ({ state }) => stateBadge(state) },
    { key: "members", title: "Members", numeric: true, cell: membersOf },
    { key: "source_lag", title: "Lag on source", numeric: true, cell: ({ here }) => lagOn(here) },
    { key: "target_lag", title: "Lag on target", numeric: true, cell: ({ there }) => lagOn(there) },
    { key: "read_again", title: "Would read again", numeric: true, cell: ifMoved((row) => number(row.read_again)) },
    { key: "checkpoint_age_seconds", title: "Checkpoint's age", numeric: true, cell: ifMoved((row) => duration(row.checkpoint_age_seconds)) },
    { key: "reason", below: true },
  ];
  const options = { filtered: true, identify: ({ flow, group }) => `${flow} ${group}`, empty: "No consumer group is known to read a copied topic." };
  const draw = ({ groups }) => card(null, table(wanted, groups.map(joined).sort((a, b) => groupIsTrouble(b) - groupIsTrouble(a)), options));
  return { title: "Groups", needsStatus: true, draw };
}

export function groupPage(session, { from, to, group = "" }) {
  const flow = flowName({ source: from, target: to });
  const orNothing = (failure) => (failure.status === 404 ? { offsets: [], members: [] } : Promise.reject(failure));
  const sides = [from, to].map((site) => ({ site, watched: watch(() => get("group", { site, group }).catch(orNothing), groupsMs) }));
  const positions = watch(() => get("offsets", { from, to, groups: literal(group) }), 2 * groupsMs);
  const offset = (key) => (row) => (row[key] === null ? dim("none") : `${row[`${key}_exact`] === false ? "inexact: " : ""}${number(row[key])}`);
  const wanted = [
    { key: "topic", title: "Partition", cell: ({ topic, partition }) => `${topic}-${partition}` },
    ...[["source_offset", `Committed on ${from}`], ["to_target", `Translated to ${to}`], ["target_offset", `Committed on ${to}`], ["to_source", `Translated to ${from}`]].map(
      ([key, title]) => ({ key, title, numeric: true, cell: offset(key) }),
    ),
  ];

  function lagFigure({ site, watched }) {
    const data = freshData(watched);
    const committed = data && data.offsets.filter((row) => row.current_offset !== null);
    if (!data || committed.length === 0) return { label: `Lag on ${site}`, value: data ? "–" : "unknown", detail: data && "no offsets" };
    return { label: `Lag on ${site}`, value: number(total(committed, "lag")), unit: "records", detail: linkTo("members", { site, group }, "By partition") };
  }

  function draw({ groups }) {
    const row = groups.find((each) => each.flow === flow && each.group === group) || { state: "unknown", read_again: null };
    const members = sides.flatMap(({ site, watched }) => (freshData(watched) || { members: [] }).members.map((member) => ({ ...member, site })));
    const isWhole = sides.every(({ watched }) => freshData(watched));
    const options = { filtered: true, empty: "It has no committed offset in a copied topic." };
    return [
      figures(
        { label: "Checkpoint", value: stateBadge(row.state), detail: row.reason },
        ...sides.map(lagFigure),
        { label: "Would read again", value: isMoved(row) ? number(row.read_again) : "–", unit: "records", detail: "after a forced failover now" },
      ),
      card("Members", sides.map(({ watched }) => watched.failure && note("warn", watched.failure.message)), (isWhole || members.length > 0) && memberTable(members, true)),
      card("Offsets", whenLoaded(positions, (data) => [warningsOf(data), table(wanted, data.positions, options), faint(data.summary)])),
    ];
  }
  return { title: group, parent: [linkTo("groups", {}, "Groups"), ` / ${flow}`], tab: "groups", needsStatus: true, draw };
}
