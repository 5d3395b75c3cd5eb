// Reads from a .proto file what decoding needs. It gives the file's messages, and adds them and its enums to
// `types` by their full names. A message is {name, fields, messages}, an enum {values}, and a field {name, type, repeated}.

import { deeper } from "./decoding.js";

const tokenPattern = /\/\/.*|\/\*[^]*?(?:\*\/|$)|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|[\w.-]+|\S/g;

export const within = (scope, name) => (scope ? `${scope}.${name}` : name);

// Groups the tokens into statements, each {words, block}. Options in square brackets are left out.
function statementsIn(tokens, depth) {
  const statements = [];
  let words = [];
  let brackets = 0;
  for (let next = tokens.next(); !next.done; next = tokens.next()) {
    const [token] = next.value;
    if (token.startsWith("//") || token.startsWith("/*")) continue;
    if (token === "[") brackets++;
    if (brackets > 0) brackets -= token === "]";
    else if (token === "}") break;
    else if (token === ";" || token === "{") {
      statements.push({ words, block: token === "{" ? statementsIn(tokens, deeper(depth)) : null });
      words = [];
    } else words.push(token);
  }
  return statements;
}

// A map is a repeated message of a key and a value.
function addField(message, words, types) {
  const [name, equals, number] = words.slice(-3);
  if (equals !== "=" || words.length < 4 || words[0] === "option") return;
  const field = { name, type: words[words.length - 4], repeated: words[0] === "repeated" };
  if (words[0] === "map" && words[1] === "<") {
    Object.assign(field, { type: `${name} entry`, repeated: true });
    const fields = new Map([[1, { name: "key", type: words[2] }], [2, { name: "value", type: words[4] }]]);
    types.set(within(message.name, field.type), { name: message.name, fields, messages: [] });
  }
  message.fields.set(Number(number), field);
}

function addStatements(message, statements, types) {
  for (const { words, block } of statements) {
    const name = within(message.name, words[1]);
    if (!block) addField(message, words, types);
    else if (words[0] === "oneof") addStatements(message, block, types);
    else if (words[0] === "enum") types.set(name, { values: new Map(block.filter((each) => each.words[1] === "=").map((each) => [Number(each.words[2]), each.words[0]])) });
    else if (words[0] === "message") {
      types.set(name, { name, fields: new Map(), messages: [] });
      message.messages.push(types.get(name));
      addStatements(types.get(name), block, types);
    }
  }
}

export function readProtoFile(text, types) {
  const statements = statementsIn(text.matchAll(tokenPattern), 0);
  const { words: [, name] } = statements.find(({ words }) => words[0] === "package") || { words: ["", ""] };
  const file = { name, fields: new Map(), messages: [] };
  addStatements(file, statements, types);
  return file.messages;
}

// Protobuf's type numbers, from 1. Groups, messages and enums come with a name.
const scalarNames = "double float int64 uint64 int32 fixed64 fixed32 bool string - - bytes uint32 - sfixed32 sfixed64 sint32 sint64".split(" ");
const repeatedLabel = 3;

// The part of descriptor.proto that `addDescriptor` reads.
export const descriptorFile = `
  message File { string package = 2; repeated Message messages = 4; repeated Enum enums = 5; }
  message Message { string name = 1; repeated Field fields = 2; repeated Message messages = 3; repeated Enum enums = 4; }
  message Field { string name = 1; int32 number = 3; int32 label = 4; int32 type = 5; string typeName = 6; }
  message Enum { string name = 1; repeated Value values = 2; }
  message Value { string name = 1; int32 number = 2; }`;

// The same from a decoded descriptor, which some serializers register in place of the text.
export function addDescriptor({ messages = [], enums = [] }, scope, types) {
  for (const { name, values = [] } of enums) types.set(within(scope, name), { values: new Map(values.map((value) => [value.number || 0, value.name])) });
  return messages.map((described) => {
    const name = within(scope, described.name);
    const fieldOf = (field) => [field.number, { name: field.name, type: field.typeName || scalarNames[field.type - 1], repeated: field.label === repeatedLabel }];
    types.set(name, { name, fields: new Map((described.fields || []).map(fieldOf)), messages: addDescriptor(described, name, types) });
    return types.get(name);
  });
}
