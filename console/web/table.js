// Filters, sorts and pages rows, and draws only the page. A column is {key, title, numeric, wide, below, cell(row)}.
// One that is `below` gets a line of its own under the rows that have something in it.

import { parameters, remember } from "./address.js";
import { h, textOf } from "./dom.js";
import { capital, number, utc } from "./format.js";
import { faint, prose } from "./widgets.js";

const rowsOnAPage = 50;
const collator = new Intl.Collator("en", { numeric: true });
const printed = new WeakMap();
const titles = { target_end: "Target's end", acls: "ACLs" };

export const titleOf = (key) => titles[key] || capital(key.replace(/_/g, " "));
const forMatching = (text) => text.toLowerCase().replace(/\s*(->|→)\s*/g, "→");

function compare(a, b) {
  if (a === null || b === null) return (a === null) - (b === null);
  return typeof a === "number" ? a - b : collator.compare(a, b);
}

function contentOf(row, { key, numeric, wide, below, cell }) {
  const value = row[key];
  if (cell) return cell(row);
  if (typeof value === "boolean") return value ? "yes" : "no";
  return numeric ? number(value) : wide || below ? prose(value) : value;
}

// A filter matches what the row prints, except for its figures and buttons.
function matching(rows, columns, filter) {
  const words = forMatching(filter).split(" ").filter(Boolean);
  const named = columns.filter(({ key, numeric }) => key && !numeric);
  return rows.filter((row) =>
    words.every((word) => {
      if (!printed.has(row)) printed.set(row, forMatching(textOf(named.map((column) => contentOf(row, column)))));
      return printed.get(row).includes(word);
    }),
  );
}

function heading({ key, title, numeric }, sort, change) {
  const direction = sort === key ? "ascending" : sort === `-${key}` && "descending";
  const click = () => change({ sort: direction === "ascending" || (!direction && numeric) ? `-${key}` : key, page: "" });
  return h("th", { scope: "col", class: numeric && "number", "aria-sort": direction }, key ? h("button", { click }, title) : title);
}

function pager(page, rows, change) {
  const last = Math.ceil(rows / rowsOnAPage) - 1;
  const button = (text, wanted) => {
    const exists = wanted >= 0 && wanted <= last;
    return h("button", { click: () => exists && change({ page: wanted || "" }), "aria-disabled": !exists && "true" }, text);
  };
  const range = `${number(page * rowsOnAPage + 1)}–${number(Math.min((page + 1) * rowsOnAPage, rows))} of ${number(rows)}`;
  return last > 0 && h("div", { class: "pager" }, range, button("Previous", page - 1), button("Next", page + 1));
}

// `name` keeps the parameters of a page's further tables apart. `identify` lets a row keep its element when it moves.
export function table(wanted, rows, { name = "", empty = "None.", filtered = false, identify } = {}) {
  const columns = wanted.filter(Boolean);
  const inAddress = (key) => (name ? `${name}.${key}` : key);
  const [filter, sort, wantedPage] = ["filter", "sort", "page"].map((key) => parameters()[inAddress(key)] || "");
  const change = (changes) => remember(Object.fromEntries(Object.entries(changes).map(([key, value]) => [inAddress(key), value])));
  const chosen = matching(rows, columns, filter);
  const order = columns.find(({ key }) => key && key === sort.replace(/^-/, ""));
  if (order) chosen.sort((a, b) => (sort[0] === "-" ? -1 : 1) * compare(a[order.key], b[order.key]));
  const page = Math.max(Math.min(Math.floor(Number(wantedPage)) || 0, Math.ceil(chosen.length / rowsOnAPage) - 1), 0);

  const cell = (row, column) =>
    h("td", { class: column.numeric ? "number" : column.wide && "wide", "data-title": column.title }, contentOf(row, column));
  const beside = columns.filter(({ below }) => !below);
  const line = (row) => {
    const key = identify && identify(row);
    const remarks = columns.filter(({ below }) => below).map((column) => contentOf(row, column));
    return [
      h("tr", { key }, beside.map((column) => cell(row, column))),
      textOf(remarks).trim() && h("tr", { key: key && `below ${key}`, class: "below" }, h("td", { colspan: beside.length }, remarks)),
    ];
  };
  const grid = h(
    "table",
    {},
    h("thead", {}, h("tr", {}, beside.map((column) => heading(column, sort, change)))),
    h("tbody", {}, chosen.slice(page * rowsOnAPage, (page + 1) * rowsOnAPage).map(line)),
  );
  const input = (event) => change({ filter: event.target.value, page: "" });
  return [
    filtered && (rows.length > 0 || filter) && h("input", { type: "search", class: "filter", "aria-label": "Filter", placeholder: "Filter", value: filter, input }),
    chosen.length > 0 ? h("div", { class: "scroll" }, grid) : faint(rows.length > 0 ? "Nothing matches the filter." : prose(empty)),
    pager(page, chosen.length, change),
  ];
}

// For a table of the API's, in which null is something that does not apply.
export function plainTable(rows, options) {
  const hasValue = (key) => rows.some((row) => row[key] !== null && row[key] !== "");
  const column = (key) => {
    const numeric = rows.some((row) => typeof row[key] === "number");
    const wide = ["note", "failure"].includes(key);
    const cell = (row) => row[key] !== null && (key === "checkpointed" ? `${utc(row[key])} UTC` : contentOf(row, { key, numeric, wide }));
    return { key, title: titleOf(key), numeric, wide, cell };
  };
  return table(Object.keys(rows[0] || {}).filter(hasValue).map(column), rows, options);
}
