// Tells what a key or a value is, and turns it into text. It changes no digit and no letter of the contents.

const longestLine = 240;
const longestText = 1 << 20;
const deepestIndent = 40;
const prefixSize = 5;

export const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));

const hex = (value, digits) => value.toString(16).padStart(digits, "0");
const asHex = (bytes) => [...bytes].map((byte) => hex(byte, 2)).join(" ");
// A letter that the server's cut has split is left out.
const asText = (bytes, isCut = false) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes, { stream: isCut });
const isText = (text) => !/[^\P{Cc}\t\n\r]|\uFFFD/u.test(text);

export const plainly = (bytes) => (isText(asText(bytes)) ? asText(bytes) : asHex(bytes));

function isJson(text) {
  try {
    return /^\s*[[{]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

// Moves white space only, since parsing would round large numbers. What is not JSON stays as it is.
export function indented(text) {
  if (!isJson(text)) return text;
  let depth = 0;
  const newLine = (step) => `\n${"  ".repeat(Math.min((depth += step), deepestIndent))}`;
  const result = text.replace(/"(?:[^"\\]|\\.)*"|\s*(?:\{\s*\}|\[\s*\]|[{}[\],:])\s*/gs, (match) => {
    const token = match[0] === '"' ? match : match.trim();
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    return token === "," ? token + newLine(0) : token === ":" ? ": " : token;
  });
  return result.length > longestText ? text : result;
}

function hexDump(bytes) {
  const lines = [];
  for (let start = 0; start < bytes.length; start += 16) {
    const row = bytes.subarray(start, start + 16);
    const letters = [...row].map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : ".")).join("");
    lines.push(`${hex(start, 6)}  ${asHex(row).padEnd(47)}  ${letters}`);
  }
  return lines.join("\n");
}

const binary = (bytes, remark) => ({ kind: "binary", line: asHex(bytes.subarray(0, longestLine / 3)), whole: () => hexDump(bytes), remark });
const textual = (kind, text, remark) => ({ kind, line: text.slice(0, longestLine), whole: () => (kind === "text" ? text : indented(text)), remark });

// Confluent's serializers begin with a zero and the schema's id.
function schemaIdIn(bytes) {
  return bytes.length >= prefixSize && bytes[0] === 0 ? Math.max(new DataView(bytes.buffer, bytes.byteOffset).getInt32(1), 0) : 0;
}

function bySchema(bytes, registry) {
  const id = schemaIdIn(bytes);
  const schema = registry(id);
  if (!schema) return { ...binary(bytes), awaitsSchema: true };
  try {
    return textual(schema.kind, schema.decode(bytes.subarray(prefixSize)));
  } catch (failure) {
    return binary(bytes, `It is not decoded with the schema ${id}: ${failure.message}.`);
  }
}

// Gives {kind, line, whole(), remark, awaitsSchema}. `size` is that before the server's cut, and an empty `view` detects.
export function interpret(bytes, size, view, registry) {
  const isCut = bytes.length < size;
  const remark = isCut && `Only the first ${bytes.length >> 10} KiB are shown, and they are not decoded.`;
  if (!view && registry && !isCut && schemaIdIn(bytes) > 0) return bySchema(bytes, registry);
  const text = asText(bytes, isCut);
  if (view === "binary" || (!view && !isText(text))) return binary(bytes, remark);
  return textual(view !== "text" && isJson(text) ? "JSON" : "text", text, remark);
}
