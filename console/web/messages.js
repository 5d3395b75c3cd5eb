import { get } from "./api.js";
import { faint, form, h, input, select, show } from "./dom.js";
import { count } from "./format.js";
import { warningsOf } from "./table.js";

const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
const asText = (bytes) => new TextDecoder().decode(bytes);
const hex = (value, digits) => value.toString(16).padStart(digits, "0");

function isJson(bytes) {
  try {
    return typeof JSON.parse(asText(bytes)) === "object";
  } catch {
    return false;
  }
}

// Moves white space only, since parsing would round large numbers.
function asJson(bytes) {
  if (!isJson(bytes)) return asText(bytes);
  let depth = 0;
  const newLine = (step) => `\n${"  ".repeat(Math.min(Math.max((depth += step), 0), 40))}`;
  return asText(bytes).replace(/"(?:[^"\\]|\\.)*"?|\s*(?:\{\s*\}|\[\s*\]|[{}[\],:])\s*/gs, (match) => {
    const token = match[0] === '"' ? match : match.trim();
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    return token === "," ? token + newLine(0) : token === ":" ? ": " : token;
  });
}

function asBinary(bytes) {
  const lines = [];
  for (let start = 0; start < bytes.length; start += 16) {
    const row = [...bytes.subarray(start, start + 16)];
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : ".")).join("");
    lines.push(`${hex(start, 6)}  ${row.map((byte) => hex(byte, 2)).join(" ").padEnd(47)}  ${letters}`);
  }
  return lines.join("\n");
}

const asDetected = (bytes) => (/[^\P{Cc}\t\n\r]|\uFFFD/u.test(asText(bytes)) ? asBinary : asJson)(bytes);
const views = { detected: asDetected, text: asText, json: asJson, binary: asBinary };

function drawMessage(message, headers, view) {
  const small = (base64) => {
    if (base64 === null) return h("i", {}, "null");
    const bytes = bytesOf(base64);
    return h("code", {}, view === "binary" ? [...bytes].map((byte) => hex(byte, 2)).join(" ") : asText(bytes));
  };
  const time = new Date(Number(message.time_ms));
  const value = message.value_base64 === null ? null : bytesOf(message.value_base64);
  const size = value && `${count(message.value_bytes, "byte")}${value.length < message.value_bytes ? ", cut short" : ""}`;
  return h(
    "article",
    {},
    h("p", {}, h("b", {}, `Offset ${message.offset}`), ` · ${time >= 0 ? time.toISOString() : "no time"} · key `, small(message.key_base64), ` · ${size || "no value"}`),
    headers.map((header) => h("p", { class: "faint" }, asText(bytesOf(header.name_base64)), ": ", small(header.value_base64))),
    value && value.length > 0 && h("pre", {}, views[view](value)),
  );
}

export function messageBrowser(site, topic) {
  const list = h("div");
  let page = null;
  const clear = (field) => void (field.control.value = "");
  const view = select("Show as", "", [["detected", "Detected"], ["text", "Text"], ["json", "JSON"], ["binary", "Binary"]], { change: draw });
  const offset = input("From offset", "offset", { inputmode: "numeric", pattern: "\\d+", placeholder: "newest", size: 12, input: () => clear(time) });
  const time = input("Or time (UTC)", "time", { type: "datetime-local", step: 1, input: () => clear(offset) });
  const partition = input("Partition", "partition", { type: "number", min: 0, value: 0 });
  const search = form([partition, offset, time, view], "Show", async ({ time: start, ...values }) => {
    page = null;
    show(list);
    page = await get("messages", { site, topic, ...values, ...(start && { time_ms: Date.parse(`${start}Z`) }) });
    draw();
  });

  function goTo(first) {
    offset.control.value = first;
    time.control.value = "";
    offset.control.form.requestSubmit();
    offset.control.focus();
  }

  function draw() {
    if (!page) return;
    const headersOf = (message) => page.headers.filter((header) => header.offset === message.offset);
    show(
      list,
      faint(`The partition runs from offset ${page.start_offset} up to ${page.end_offset}.${page.messages.length === 0 ? " There are no messages from here on." : ""}`),
      page.messages.map((message) => drawMessage(message, headersOf(message), view.control.value)),
      warningsOf(page),
      h(
        "div",
        { class: "pager" },
        h("button", { click: () => goTo(Math.max(page.from_offset - 20, 0)), disabled: page.from_offset <= page.start_offset }, "Earlier"),
        h("button", { click: () => goTo(page.next_offset) }, "Later"),
      ),
    );
  }
  setTimeout(() => offset.control.form.isConnected && offset.control.form.requestSubmit());
  return [search, list];
}
