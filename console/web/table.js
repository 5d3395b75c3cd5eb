import { faint, h, input, prose, show } from "./dom.js";
import { number } from "./format.js";

const rowsOnAPage = 50;
const sentences = new Set(["detail", "cure", "reason"]);
const collator = new Intl.Collator("en", { numeric: true });

function compare(a, b) {
  if (a === null || b === null) return (a === null) - (b === null);
  return typeof a === "number" ? a - b : collator.compare(a, b);
}

// Filters, sorts and pages rows, and draws only the page. A column is {key, title, numeric, cell(row)}.
export function table(columns, { empty = "None.", filter } = {}) {
  let rows = [];
  let page = 0;
  let order = null;
  const box = input("Filter", "filter", { type: "search", value: filter, input: () => turnTo(0) });
  const controls = h("div", { class: "controls", hidden: filter === undefined }, box);
  const body = h("div");

  function turnTo(wanted) {
    page = wanted;
    draw();
  }

  function heading({ key, title, numeric }) {
    const sign = order && order.key === key ? order.sign : 0;
    const click = () => {
      order = { key, sign: sign ? -sign : numeric ? -1 : 1 };
      turnTo(0);
    };
    return h(
      "th",
      { scope: "col", class: numeric && "number", "aria-sort": sign !== 0 && (sign > 0 ? "ascending" : "descending") },
      key ? h("button", { click, "data-key": `sort ${key}` }, title) : title,
    );
  }

  function cell(row, column) {
    const value = row[column.key];
    const plain = typeof value === "boolean" ? (value ? "yes" : "no") : column.numeric && value !== null ? number(value) : value;
    return h("td", { class: column.numeric && "number" }, column.cell ? column.cell(row) : sentences.has(column.key) ? prose(value) : plain);
  }

  function pager(total) {
    const last = Math.ceil(total / rowsOnAPage) - 1;
    const button = (text, wanted) =>
      h("button", { click: () => turnTo(Math.min(Math.max(wanted, 0), last)), "data-key": text }, text);
    const range = `${number(page * rowsOnAPage + 1)}–${number(Math.min((page + 1) * rowsOnAPage, total))} of ${number(total)}`;
    return last > 0 && h("div", { class: "pager" }, button("Previous", page - 1), button("Next", page + 1), range);
  }

  function draw() {
    const words = box.control.value.toLowerCase().split(" ").filter(Boolean);
    const textOf = (row) => columns.map(({ key }) => row[key]).filter((value) => typeof value === "string").join(" ").toLowerCase();
    const chosen = rows.filter((row) => words.every((word) => textOf(row).includes(word)));
    if (order) chosen.sort((a, b) => order.sign * compare(a[order.key], b[order.key]));
    if (page * rowsOnAPage >= chosen.length) page = 0;
    const lines = chosen
      .slice(page * rowsOnAPage, (page + 1) * rowsOnAPage)
      .map((row) => h("tr", {}, columns.map((column) => cell(row, column))));
    if (lines.length === 0) return show(body, faint(rows.length > 0 ? "Nothing matches the filter." : empty));
    const grid = h("table", {}, h("thead", {}, h("tr", {}, columns.map(heading))), h("tbody", {}, lines));
    return show(body, h("div", { class: "scroll" }, grid), pager(chosen.length));
  }

  const element = h("div", {}, controls, body);
  return {
    element,
    set(newRows) {
      rows = newRows;
      draw();
      return element;
    },
  };
}

// For a table of the API's, with its own column names.
export function plainTable(rows, options) {
  const hasValue = (key) => rows.some((row) => row[key] !== null && row[key] !== "");
  const columns = Object.keys(rows[0] || {}).filter(hasValue).map((key) => ({
    key,
    title: key[0].toUpperCase() + key.slice(1).replace(/_/g, " "),
    numeric: rows.some((row) => typeof row[key] === "number"),
  }));
  return table(columns, options).set(rows);
}

export const warningsOf = (data) => data.warnings.map((warning) => h("p", { class: "warn" }, prose(warning)));
