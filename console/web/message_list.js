// The messages that a search has found so far, with paging and a live tail.

import { get } from "./api.js";
import { redraw } from "./dom.js";
import { watch } from "./loading.js";
import { groupBy } from "./status.js";

const pageSize = 50;
const mostKept = 500;
const mostBytesKept = 32 << 20;
const tailMs = 1000;

const idOf = ({ partition, offset }) => `${partition} ${offset}`;

function rowsOf(page, isNewestFirst) {
  const headers = groupBy(page.headers, idOf);
  const rows = page.messages.map((message) => {
    const own = headers.get(idOf(message)) || [];
    const parts = [message.key_base64, message.value_base64, ...own.flatMap((header) => [header.name_base64, header.value_base64])];
    return { ...message, id: idOf(message), headers: own, weight: parts.reduce((sum, part) => sum + (part || "").length + 32, 0) };
  });
  return isNewestFirst ? rows.reverse() : rows;
}

function fitting(rows) {
  let weight = 0;
  return rows.slice(0, mostKept).filter((row) => (weight += row.weight) <= mostBytesKept);
}

// `scope` is the parameters of every request, and `start` the offset or the time of the first, if there is one.
export function messageList(scope, start) {
  const isNewestFirst = Object.keys(start).length === 0;
  const list = { rows: [], isNewestFirst, searched: 0, warnings: [], hasMore: false, hasGap: false, isBusy: false, failure: null, tail: null };
  let [from, to] = [null, null];

  const ask = (place) => get("messages", { ...scope, ...place, limit: pageSize });
  const count = ({ searched, warnings }) => Object.assign(list, { searched: list.searched + searched, warnings });

  // A list that grows too long lets go of its top.
  function append(page) {
    count(page);
    if (from === null || !isNewestFirst) to = page.to;
    from = page.from;
    list.rows = fitting([...list.rows, ...rowsOf(page, isNewestFirst)].reverse()).reverse();
    list.hasMore = page.has_more;
  }

  // Once the list has let go of its end, nothing can follow there.
  function prepend(page) {
    count(page);
    const rows = [...rowsOf(page, true), ...list.rows];
    to = page.to;
    list.rows = fitting(rows);
    list.hasGap = list.hasGap || page.has_more;
    list.hasMore = list.hasMore && list.rows.length === rows.length;
  }

  list.more = () => {
    if (list.isBusy) return;
    Object.assign(list, { isBusy: true, failure: null });
    ask(from === null ? start : isNewestFirst ? { before: from } : { after: to })
      .then(append, (failure) => Object.assign(list, { failure }))
      .finally(() => {
        list.isBusy = false;
        redraw();
      });
  };

  // A tail takes the newest of what has come, so it never falls behind.
  async function addNewest() {
    if (to === null) return list.more();
    const page = await ask({ after: to, newest: true });
    if (list.tail) prepend(page);
  }

  list.follow = (follows) => {
    if (list.tail) list.tail.end();
    list.tail = follows ? watch(addNewest, tailMs) : null;
  };
  list.more();
  return list;
}
