// The message browser: its form, and a row for each message that opens to show all of it.

import { parameters, remember } from "./address.js";
import { bytesOf, interpret, plainly } from "./contents.js";
import { h } from "./dom.js";
import { bytes, count, number } from "./format.js";
import { messageList } from "./message_list.js";
import { registryOf } from "./registry.js";
import { badge, card, dim, faint, filledIn, input, note, select, warningsOf } from "./widgets.js";

const mostHeaders = 100;
const views = [["", "Detected"], ["text", "Text"], ["json", "JSON"], ["binary", "Binary"]];

function timeOf({ time_ms: ms }) {
  const time = new Date(Number(ms));
  return time >= 0 ? time.toISOString().replace("T", " ").replace("Z", "") : "no time";
}

// A message is decoded once for each view, and again when its schema has come.
function partOf(message, name, view, registry) {
  const base64 = message[`${name}_base64`];
  if (base64 === null) return null;
  const known = message[name];
  if (!known || known.view !== view || known.awaitsSchema) message[name] = { view, ...interpret(bytesOf(base64), message[`${name}_bytes`], view, registry) };
  return message[name];
}

function drawPart(title, part, size) {
  if (!part) return h("h3", {}, title, h("small", {}, "null"));
  if (part.text === undefined) part.text = part.whole();
  return [h("h3", {}, title, h("small", {}, `${part.kind}, ${bytes(size)}`)), part.remark && note("warn", part.remark), size > 0 && h("pre", { tabindex: 0 }, part.text)];
}

function drawHeaders(headers) {
  const text = (base64) => (base64 === null ? dim("null") : plainly(bytesOf(base64)));
  const pairs = headers.slice(0, mostHeaders).map((header) => [h("dt", {}, text(header.name_base64)), h("dd", {}, text(header.value_base64))]);
  const cut = headers.length > mostHeaders && h("small", {}, `the first ${mostHeaders}`);
  return headers.length > 0 && [h("h3", {}, "Headers", cut), h("dl", { class: "headers" }, pairs)];
}

function drawMessage(message, view, registry) {
  const [key, value] = ["key", "value"].map((name) => partOf(message, name, view, registry));
  const line = (part) => (part ? part.line : dim("null"));
  return h(
    "details",
    { key: message.id, class: "message", toggle: (event) => void (message.isOpen = event.target.open) },
    h(
      "summary",
      {},
      h("time", {}, timeOf(message)),
      h("span", { class: "number", "data-title": "Partition" }, message.partition),
      h("span", { class: "number offset", "data-title": "Offset" }, message.offset),
      h("code", { class: "key" }, line(key)),
      h("code", { class: "value" }, line(value)),
      h("span", { class: "format" }, value && badge(value.kind, value.remark ? "warn" : "kind")),
    ),
    message.isOpen && h("div", {}, drawPart("Value", value, message.value_bytes), drawPart("Key", key, message.key_bytes), drawHeaders(message.headers)),
  );
}

function drawList(list, view, registry) {
  const { rows, isBusy, hasMore, isNewestFirst, tail } = list;
  const failure = list.failure || (tail && tail.failure);
  const titles = ["Time (UTC)", "Partition", "Offset", "Key", "Value", "Format"];
  const found = rows.length > 0 ? `${count(rows.length, "message")}, the ${isNewestFirst ? "newest" : "oldest"} first.` : hasMore ? "No message so far." : "No messages.";
  const searched = parameters().search ? ` Searched ${count(list.searched, "record")}${hasMore ? ", and there are more" : ""}.` : "";
  return [
    failure && note("bad", failure.message),
    warningsOf(list),
    list.hasGap && note("warn", "Messages have come faster than the tail shows them, so some are left out."),
    rows.length > 0 && h("div", { class: "messages" }, h("div", { class: "titles", "aria-hidden": "true" }, titles.map((title) => h("span", {}, title))), rows.map((row) => drawMessage(row, view, registry))),
    h(
      "div",
      { class: "pager" },
      isBusy ? "Reading…" : !failure && found + searched,
      !tail && h("button", { click: () => (hasMore || !isNewestFirst) && list.more(), "aria-disabled": isNewestFirst && !hasMore && "true" }, isNewestFirst ? "Earlier" : "Later"),
    ),
  ];
}

// Returns a function that draws it, given the number of partitions.
export function messageBrowser({ site, has_registry: hasRegistry }, topic) {
  let list = null;
  let registry = null;

  function search() {
    const { partition, offset, time, search: text, live } = parameters();
    if (list) list.follow(false);
    const scope = { site, topic, ...(partition ? { partition } : { all_partitions: true }), ...(text && { search: text }) };
    list = messageList(scope, live ? {} : offset ? { offset } : time ? { time_ms: Date.parse(`${time}Z`) } : {});
    list.follow(Boolean(live));
    registry = hasRegistry && registryOf(site);
  }

  function apply(element, live) {
    if (live) element.elements.offset.value = element.elements.time.value = "";
    const values = filledIn(element);
    remember({ search: "", partition: "", offset: "", time: "", ...values, live: live && !values.offset && !values.time && "1" });
    search();
  }

  function submit(event) {
    event.preventDefault();
    const { offset, time } = filledIn(event.target);
    apply(event.target, list.tail && !offset && !time);
  }

  function toggleTail({ currentTarget }) {
    if (!list.tail) return apply(currentTarget.form, true);
    remember({ live: "" });
    list.follow(false);
  }

  search();
  return (partitions) => {
    const given = parameters();
    const clearing = (other) => (event) => void (event.target.form.elements[other].value = "");
    const fields = [
      input("Search", "search", { type: "search", value: given.search, maxlength: 200, placeholder: "key, value or header" }),
      input("Partition", "partition", { type: "number", min: 0, max: partitions - 1, value: given.partition, placeholder: `all ${number(partitions)}` }),
      input("From offset", "offset", { inputmode: "numeric", pattern: "\\d+", value: given.offset, placeholder: "newest", size: 8, input: clearing("time") }),
      input("Or time (UTC)", "time", { type: "datetime-local", step: 1, value: given.time, input: clearing("offset") }),
      h("button", { type: "submit" }, "Show"),
      h("button", { type: "button", class: "live", click: toggleTail, "aria-pressed": String(Boolean(list.tail)) }, "Live tail"),
      select("Show as", "", views, { chosen: given.as || "", change: (event) => remember({ as: event.target.value }) }),
    ];
    return card(null, h("form", { submit }, fields), list.tail && faint("New messages appear at the top."), drawList(list, given.as || "", registry));
  };
}
