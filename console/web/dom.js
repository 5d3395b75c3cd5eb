// Pages describe what they show, and this changes only what differs. So a refresh leaves scroll, selection,
// focus and typed text alone. Strings always become text nodes, so no name or message can turn into markup.

const svgSpace = "http://www.w3.org/2000/svg";
const described = new WeakMap();
let drawAll = () => {};
let isDue = false;

// A function among the attributes handles that event, and all is then drawn again. `key` identifies the element
// among its siblings, `style` is an object, and `drawn` gets the element after each drawing.
export const h = (tag, attributes = {}, ...children) => ({ tag, attributes, children });

export function textOf(content) {
  if (Array.isArray(content)) return content.map(textOf).join(" ");
  return content && content.tag ? textOf(content.children) : content || content === 0 ? String(content) : "";
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    drawAll();
  });
}

export function drawWith(draw) {
  drawAll = draw;
}

function handle(event) {
  described.get(event.currentTarget).attributes[event.type](event);
  redraw();
}

function setAttributes(element, before, now) {
  for (const name of Object.keys({ ...before, ...now })) {
    const value = now[name];
    if (value === before[name] || name === "key" || name === "drawn") continue;
    if (typeof value === "function") element.addEventListener(name, handle);
    else if (typeof before[name] === "function") element.removeEventListener(name, handle);
    else if (name === "style") Object.assign(element.style, value); // The security policy forbids the attribute.
    else if (value === false || value === undefined) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
}

// A child without a key is known by its place, and one that is left out still takes up its place.
function flatten(content, place, found) {
  if (Array.isArray(content)) content.forEach((child, index) => flatten(child, `${place}.${index}`, found));
  else if (content && content.tag) found.push({ ...content, id: `${content.tag} ${content.attributes.key || place}` });
  else if (content || content === 0) found.push({ text: String(content), id: place });
  return found;
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  return tag === "svg" || parent.namespaceURI === svgSpace ? document.createElementNS(svgSpace, tag) : document.createElement(tag);
}

// Moving a node would take the focus or the selection from it, so the others move around it.
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    const stays = node === next || (node.parentNode && (node.contains(document.activeElement) || node.contains(getSelection().anchorNode)));
    if (stays && next && !(node.compareDocumentPosition(next) & Node.DOCUMENT_POSITION_FOLLOWING)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

export function show(parent, content) {
  const unused = new Set(parent.childNodes);
  const byId = new Map([...unused].map((node) => [described.get(node).id, node]));
  const children = flatten(content, "", []);
  const nodes = children.map((child) => (unused.delete(byId.get(child.id)) ? byId.get(child.id) : create(parent, child)));
  for (const node of unused) node.remove();
  arrange(parent, nodes);
  children.forEach((child, index) => {
    const node = nodes[index];
    const before = described.get(node) || {};
    described.set(node, child);
    if (!child.tag) {
      if (before.text !== child.text) node.data = child.text;
      return;
    }
    setAttributes(node, before.attributes || {}, child.attributes);
    show(node, child.children);
    if (child.attributes.drawn) child.attributes.drawn(node);
  });
}
