// Fetches the schemas that messages name, one at a time.

import { get } from "./api.js";
import { avroDecoder } from "./avro.js";
import { redraw } from "./dom.js";
import { protobufDecoder } from "./protobuf.js";

// Other binary data can look as if it began with an id, each time another.
const mostIds = 100;

const jsonDecoder = () => (bytes) => {
  const text = new TextDecoder().decode(bytes);
  JSON.parse(text);
  return text;
};
const types = new Map([["AVRO", ["Avro", avroDecoder]], ["PROTOBUF", ["Protobuf", protobufDecoder]], ["JSON", ["JSON", jsonDecoder]]]);

const failing = (reason) => ({
  decode() {
    throw new Error(reason);
  },
});

async function load(site, id) {
  const { schemas } = await get("schema", { site, id });
  if (!types.has(schemas[0].type)) return failing(`its type is ${schemas[0].type}`);
  const [kind, decoderOf] = types.get(schemas[0].type);
  return { kind, decode: decoderOf(schemas.map(({ text }) => text)) };
}

// Returns a function that gives an id's {kind, decode(bytes)}, or null until that has come. `decode` throws the reason.
export function registryOf(site) {
  const known = new Map();
  let queue = Promise.resolve();
  return (id) => {
    if (known.has(id)) return known.get(id);
    if (known.size >= mostIds) return failing(`one search looks up ${mostIds} schemas at most`);
    known.set(id, null);
    queue = queue.then(async () => {
      known.set(id, await load(site, id).catch((failure) => failing(failure.message)));
      redraw();
    });
    return null;
  };
}
