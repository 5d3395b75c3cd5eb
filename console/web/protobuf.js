// Protobuf's binary encoding, as JSON. A field that the schema lacks is shown by its number.

import { bytesOf } from "./contents.js";
import { deeper, doubleIn, floatIn, hexIn, quoted, Reader, stringIn, unzigzag, viewOf, Writer } from "./decoding.js";
import { addDescriptor, descriptorFile, readProtoFile, within } from "./proto_file.js";

const [varint, eightBytes, delimited, fourBytes] = [0, 1, 2, 5];
const signed = (bits) => (value) => String(BigInt.asIntN(bits, value));
const scalars = new Map(Object.entries({
  int32: [varint, signed(32)],
  int64: [varint, signed(64)],
  uint32: [varint, String],
  uint64: [varint, String],
  sint32: [varint, (value) => String(unzigzag(value))],
  sint64: [varint, (value) => String(unzigzag(value))],
  bool: [varint, (value) => String(value !== 0n)],
  fixed32: [fourBytes, (bytes) => String(viewOf(bytes).getUint32(0, true))],
  sfixed32: [fourBytes, (bytes) => String(viewOf(bytes).getInt32(0, true))],
  float: [fourBytes, floatIn],
  fixed64: [eightBytes, (bytes) => String(viewOf(bytes).getBigUint64(0, true))],
  sfixed64: [eightBytes, (bytes) => String(viewOf(bytes).getBigInt64(0, true))],
  double: [eightBytes, doubleIn],
  string: [delimited, stringIn],
  bytes: [delimited, hexIn],
}));

// Schemas import these without a reference to them.
const wrappers = { Double: "double", Float: "float", Int64: "int64", UInt64: "uint64", Int32: "int32", UInt32: "uint32", Bool: "bool", String: "string", Bytes: "bytes" };
const wellKnownFile = `package google.protobuf;
  message Timestamp { int64 seconds = 1; int32 nanos = 2; }
  message Duration { int64 seconds = 1; int32 nanos = 2; }
  message Any { string type_url = 1; bytes value = 2; }
  ${Object.entries(wrappers).map(([name, type]) => `message ${name}Value { ${type} value = 1; }`).join("")}`;

function valueIn(reader, wire) {
  if (wire === varint) return reader.varint();
  if (![eightBytes, delimited, fourBytes].includes(wire)) throw new Error(`the wire type ${wire} is not supported`);
  return reader.take(wire === delimited ? reader.varint() : wire === eightBytes ? 8 : 4);
}

// By number, each a list of {wire, value}.
function fieldsIn(bytes) {
  const fields = new Map();
  for (const reader = new Reader(bytes); !reader.isDone; ) {
    const tag = reader.varint();
    const [number, wire] = [Number(tag >> 3n), Number(tag & 7n)];
    if (number === 0) throw new Error("a field has the number 0");
    if (!fields.has(number)) fields.set(number, []);
    fields.get(number).push({ wire, value: valueIn(reader, wire) });
  }
  return fields;
}

function* unpacked(found, wanted) {
  for (const { wire, value } of found) {
    if (wire === wanted) yield value;
    else if (wire !== delimited) throw new Error("a field has another type than the schema gives it");
    else for (const reader = new Reader(value); !reader.isDone; ) yield valueIn(reader, wanted);
  }
}

// A name is looked for from the innermost scope outwards. Null if there is no such type.
function typeOf(field, scope, types) {
  const parts = field.type.startsWith(".") ? [] : scope.split(".", 64);
  for (let size = parts.length; size >= 0 && !field.found; size--) field.found = types.get(within(parts.slice(0, size).join("."), field.type.replace(/^\./, "")));
  return field.found || null;
}

function decoded(bytes, root, types) {
  const out = new Writer();
  function codecOf(field, scope, depth) {
    if (scalars.has(field.type)) return scalars.get(field.type);
    if (field.found === undefined) field.found = typeOf(field, scope, types);
    const type = field.found;
    if (!type || !type.values) return type && [delimited, (value) => writeMessage(value, type, deeper(depth))];
    return [varint, (value) => (type.values.has(Number(signed(32)(value))) ? quoted(type.values.get(Number(signed(32)(value)))) : signed(32)(value))];
  }
  function writeMessage(contents, message, depth) {
    out.each("{}", fieldsIn(contents), ([number, found]) => {
      const field = message.fields.get(number);
      const [wire, convert] = (field && codecOf(field, message.name, depth)) || [found[0].wire, found[0].wire === varint ? String : hexIn];
      const write = (value) => out.add(convert(value));
      out.add(`${quoted(field ? field.name : number)}: `);
      const last = found[found.length - 1];
      if (field ? field.repeated : found.length > 1) out.each("[]", unpacked(found, wire), write);
      else if (last.wire === wire) write(last.value);
      else throw new Error("a field has another type than the schema gives it");
    });
    return "";
  }
  writeMessage(bytes, root, 0);
  return out.text;
}

function readSchema(text, types) {
  if (!/^[\w+/]+=*$/.test(text)) return readProtoFile(text, types);
  const own = new Map();
  const file = JSON.parse(decoded(bytesOf(text), readProtoFile(descriptorFile, own)[0], own));
  return addDescriptor(file, file.package || "", types);
}

// `texts` are the schema, and then those that it refers to. Returns a function from bytes to JSON. The bytes
// begin with the path to their message among the file's, of which an empty one means the first.
export function protobufDecoder(texts) {
  const types = new Map();
  readProtoFile(wellKnownFile, types);
  const [messages] = texts.map((text) => readSchema(text, types));
  return (bytes) => {
    const reader = new Reader(bytes);
    const steps = Number(reader.zigzag());
    let message = steps === 0 ? messages[0] : steps > 0 && { messages };
    for (let step = 0; step < steps && message; step++) message = message.messages[Number(reader.zigzag())];
    if (!message) throw new Error("it names a message that the schema lacks");
    return decoded(bytes.subarray(reader.at), message, types);
  };
}
