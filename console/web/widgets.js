// The parts that pages are made of. A tone is good, warn, bad or faint.

import { addressOf } from "./address.js";
import { h, redraw } from "./dom.js";
import { ago } from "./format.js";

const commandOnFlows = /^twinlog (check|failback|failover|history|mirror|pause|rescued|reset|restore|resume|retire|reverse|skip|status|verify)(?= --|$)/;
let mirrorFile = "";

// Commands in sentences get the file's name, so that they run as they are shown.
export function nameFileInCommands(file) {
  mirrorFile = file;
}

const withFile = (text) => (mirrorFile ? text.replace(commandOnFlows, (start) => `${start} ${mirrorFile}`) : text);

// A sentence of Twinlog's, in which backticks mark what can be typed.
export const prose = (text) =>
  (text || "").split("`").map((part, index) => (index % 2 ? h("code", {}, withFile(part)) : part.replace(/(?<=\w)->(?=\w)(?![\w-]*\.\w)/g, " → ")));

export const faint = (...content) => h("p", { class: "faint" }, content);
export const dim = (text) => h("span", { class: "faint" }, text);
export const badge = (text, tone) => h("span", { class: `badge ${tone}` }, text);
export const note = (tone, text) => h("p", { class: `note ${tone}` }, prose(text));
export const warningsOf = (data) => data.warnings.map((warning) => note("warn", warning));
export const linkTo = (page, values, ...content) => h("a", { href: addressOf(page, values) }, content);
export const timeAgo = (time) => h("time", { datetime: time, title: time }, ago(time));
export const columns = (...content) => h("div", { class: "columns" }, content);

export const card = (title, ...content) => h("section", { class: "card" }, title && h("h2", {}, title), content);
export const nothingHere = (title, text) => h("section", { class: "card empty" }, h("h2", {}, title), faint(prose(text)));

// Headline figures, each {label, value, unit, detail, tone}.
export function figures(...all) {
  const draw = ({ label, value, unit, detail, tone }) =>
    h(
      "div",
      { class: "card figure" },
      h("dt", {}, label),
      h("dd", { class: value === "unknown" ? "warn" : tone }, h("b", {}, value), unit && /\d/.test(value) && [" ", h("span", {}, unit)]),
      detail && h("dd", { class: "detail" }, detail),
    );
  return h("dl", { class: "figures" }, all.map(draw));
}

// Links to the views of one page. `views` are pairs of name and text, and the first is the default.
export function tabs(page, values, views, current) {
  const draw = ([view, text], index) =>
    h("a", { href: addressOf(page, { ...values, view: index > 0 && view }), "aria-current": view === current && "true" }, text);
  return h("nav", { class: "tabs", "aria-label": "Views" }, views.map(draw));
}

export const input = (label, name, attributes = {}) => h("label", {}, label, h("input", { name, ...attributes }));

// `options` are pairs of value and text.
export function select(label, name, options, { chosen, ...attributes } = {}) {
  const draw = ([value, text]) => h("option", { key: `=${value}`, value, selected: value === chosen }, text);
  return h("label", {}, label, h("select", { name, ...attributes }, options.map(draw)));
}

export const filledIn = (element) => Object.fromEntries([...new FormData(element)].filter(([, value]) => value !== ""));

// `doing` is an action. It gets the fields that are filled in, and its outcome is shown below the form.
export function form(fields, button, doing) {
  const submit = (event) => {
    event.preventDefault();
    doing.run(filledIn(event.target));
  };
  const onlyOnce = (event) => event.detail > 1 && event.preventDefault();
  return [h("form", { submit }, fields, h("button", { type: "submit", click: onlyOnce }, button)), doing.view()];
}

let copied = null;

// A page that is served without TLS has no clipboard, unless it is on this machine. The text is then selected.
export function command(text) {
  const click = async ({ currentTarget }) => {
    getSelection().selectAllChildren(currentTarget.previousSibling);
    copied = navigator.clipboard && (await navigator.clipboard.writeText(text).then(() => text, () => null));
    redraw();
  };
  return h("div", { class: "typed" }, h("pre", { class: "command" }, text), h("button", { click }, copied === text ? "Copied" : "Copy"));
}
