// Avro's binary encoding, as JSON. A union is shown as its value, and bytes in hexadecimal.

import { deeper, doubleIn, floatIn, hexIn, quoted, Reader, stringIn, Writer } from "./decoding.js";

const longestDecimal = 64;
const primitives = new Map(Object.entries({
  null: () => "null",
  boolean: (reader) => String(reader.take(1)[0] !== 0),
  int: (reader) => String(reader.zigzag()),
  long: (reader) => String(reader.zigzag()),
  float: (reader) => floatIn(reader.take(4)),
  double: (reader) => doubleIn(reader.take(8)),
  bytes: (reader) => hexIn(reader.take(reader.zigzag())),
  string: (reader) => stringIn(reader.take(reader.zigzag())),
}));

const fullName = (name, namespace) => (name.includes(".") || !namespace ? name : `${namespace}.${name}`);

// Gives the schema with each name in full, and adds the types that it defines to `named`.
function resolved(schema, namespace, named, depth) {
  if (typeof schema === "string") return { type: primitives.has(schema) ? schema : "named", name: fullName(schema, namespace), short: schema };
  const inner = (part, within = namespace) => resolved(part, within, named, deeper(depth));
  if (Array.isArray(schema)) return { type: "union", branches: schema.map((branch) => inner(branch)) };
  if (schema.type === "array" || schema.type === "map") return { type: schema.type, item: inner(schema.items || schema.values) };
  if (!["record", "error", "enum", "fixed"].includes(schema.type)) return { ...schema, ...inner(schema.type) };
  const name = fullName(schema.name, "namespace" in schema ? schema.namespace : namespace);
  const within = name.slice(0, Math.max(name.lastIndexOf("."), 0));
  named.set(name, { ...schema, fields: (schema.fields || []).map((field) => [quoted(field.name), inner(field.type, within)]) });
  return { type: "named", name };
}

// Yields once for each item of an array or a map.
function* itemsIn(reader) {
  for (let count = reader.zigzag(); count !== 0n; count = reader.zigzag()) {
    if (count < 0n) reader.zigzag(); // The block's size.
    for (let left = Math.abs(Number(count)); left > 0; left--) yield left;
  }
}

function decimalIn(bytes, scale = 0) {
  if (bytes.length === 0 || bytes.length > longestDecimal || !(scale >= 0 && scale <= 3 * longestDecimal)) return hexIn(bytes);
  const value = BigInt.asIntN(8 * bytes.length, BigInt(JSON.parse(hexIn(bytes))));
  const digits = String(value < 0n ? -value : value).padStart(scale + 1, "0");
  const point = digits.length - scale;
  return `${value < 0n ? "-" : ""}${digits.slice(0, point)}${scale > 0 ? "." : ""}${digits.slice(point)}`;
}

function scalarIn(reader, schema) {
  const { type, logicalType: meaning } = schema;
  if (type === "fixed" || (type === "bytes" && meaning === "decimal")) {
    const bytes = reader.take(type === "fixed" ? schema.size : reader.zigzag());
    return meaning === "decimal" ? decimalIn(bytes, schema.scale) : hexIn(bytes);
  }
  const text = primitives.get(type)(reader);
  const time = new Date(type === "long" && meaning === "timestamp-millis" ? Number(text) : type === "int" && meaning === "date" ? 864e5 * text : NaN).toJSON();
  return time ? quoted(meaning === "date" ? time.split("T")[0] : time) : text;
}

function chosenFrom(choices, reader) {
  const index = Number(reader.zigzag());
  if (!(index >= 0 && index < choices.length)) throw new Error(`a union or an enum has no choice ${index}`);
  return choices[index];
}

// `texts` are the schema, and then those that it refers to. Returns a function from bytes to JSON.
export function avroDecoder(texts) {
  const named = new Map();
  const [root] = texts.map((text) => resolved(primitives.has(text) ? text : JSON.parse(text), "", named, 0));
  return (bytes) => {
    const [reader, out] = [new Reader(bytes), new Writer()];
    function write(given, depth) {
      const schema = given.type === "named" ? named.get(given.name) || named.get(given.short) : given;
      if (!schema) throw new Error(`the type ${given.name} is not defined`);
      const member = ([name, type]) => {
        out.add(`${name}: `);
        write(type, deeper(depth));
      };
      if (schema.type === "union") write(chosenFrom(schema.branches, reader), deeper(depth));
      else if (schema.type === "enum") out.add(quoted(chosenFrom(schema.symbols, reader)));
      else if (schema.type === "array") out.each("[]", itemsIn(reader), () => write(schema.item, deeper(depth)));
      else if (schema.type === "map") out.each("{}", itemsIn(reader), () => member([primitives.get("string")(reader), schema.item]));
      else if (schema.type === "record" || schema.type === "error") out.each("{}", schema.fields, member);
      else out.add(scalarIn(reader, schema));
    }
    write(root, 0);
    if (!reader.isDone) throw new Error("bytes are left over");
    return out.text;
  };
}
