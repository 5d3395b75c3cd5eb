// The columns that flows, topics and links have in common.

import { h } from "./dom.js";
import { duration, number } from "./format.js";
import { toneOf } from "./status.js";
import { badge, dim, timeAgo } from "./widgets.js";

// What is failed over is not copied, so it has no lag, which is not the same as a lag of 0.
const whileCopied = (draw) => (row) => (row.state === "promoted" ? dim("–") : draw(row));

function lagOf({ lag_records: lag, last_known_lag: last, lag_seen_at: seen }) {
  return lag !== null || last === null ? number(lag) : [`at least ${number(last)}`, h("small", {}, "seen ", timeAgo(seen))];
}

export const stateBadge = (state) => badge(state === "promoted" ? "failed over" : state, toneOf(state));

export const stateColumn = { key: "state", title: "State", cell: ({ state }) => stateBadge(state) };
export const rateColumn = { key: "rate", title: "Records/s", numeric: true, cell: whileCopied(({ rate }) => (rate === null ? dim("unknown") : number(rate))) };
export const lagColumn = { key: "lag_records", title: "Lag", numeric: true, cell: whileCopied(lagOf) };
export const ageColumn = { key: "lag_seconds", title: "Behind by", numeric: true, cell: whileCopied((row) => duration(row.lag_seconds)) };
export const againColumn = { key: "read_again", title: "Would read again", numeric: true, cell: whileCopied((row) => number(row.read_again)) };
