// Builds elements. Strings always become text nodes, so no name or message can turn into markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  return show(element, children);
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Replaces the children. The focus moves to the new element that has the same data-key.
export function show(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focused) {
    const successor = [...parent.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused);
    if (successor) successor.focus({ preventScroll: true });
  }
  return parent;
}

export const section = (title, ...children) => h("section", {}, title && h("h2", {}, title), children);
export const faint = (text) => h("p", { class: "faint" }, text);
export const badge = (text, tone) => h("span", { class: `badge ${tone}` }, text);

// A sentence of Twinlog's, in which backticks mark what can be typed.
export const prose = (text) => (text || "").split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

export function linkTo(page, parameters, text) {
  const href = `#/${page}?${new URLSearchParams(parameters)}`;
  return h("a", { href, "data-key": href + text }, text);
}

export const input = (label, name, attributes = {}) => h("label", {}, label, h("input", { name, ...attributes }));

// `options` are pairs of value and text.
export const select = (label, name, options, attributes = {}) =>
  h("label", {}, label, h("select", { name, ...attributes }, options.map(([value, text]) => h("option", { value }, text))));

// Shows in `output` what `action` returns, or its failure. Only the latest call's outcome is shown.
export async function report(output, action) {
  const working = faint("Working…");
  show(output, working);
  const outcome = await action().catch((failure) => h("p", { class: "bad" }, prose(failure.message)));
  if (output.contains(working)) show(output, outcome);
}

// `action` gets the fields that are filled in, and what it returns is shown below the form.
export function form(fields, button, action) {
  const output = h("output");
  const submit = (event) => {
    event.preventDefault();
    const values = Object.fromEntries([...new FormData(event.target)].filter(([, value]) => value !== ""));
    report(output, () => action(values));
  };
  const onlyOnce = (event) => event.detail > 1 && event.preventDefault();
  return h("div", {}, h("form", { submit }, fields, h("button", { type: "submit", click: onlyOnce }, button)), output);
}
