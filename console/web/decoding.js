// What the decoders of Avro and Protobuf share. Anyone may have written a message or a schema, so each step
// throws at a limit. They run in the browser, where no message can harm a worker.

const deepest = 64;
const longestOutput = 1 << 20;

export function deeper(depth) {
  if (depth >= deepest) throw new Error(`it is nested more than ${deepest} deep`);
  return depth + 1;
}

export class Reader {
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  get isDone() {
    return this.at === this.bytes.length;
  }

  take(size) {
    if (!(size >= 0 && size <= this.bytes.length - this.at)) throw new Error("a length does not fit the data");
    this.at += Number(size);
    return this.bytes.subarray(this.at - Number(size), this.at);
  }

  varint() {
    let value = 0n;
    for (let shift = 0n; shift < 70n; shift += 7n) {
      const [byte] = this.take(1);
      value |= BigInt(byte & 0x7f) << shift;
      if (byte < 0x80) return BigInt.asUintN(64, value);
    }
    throw new Error("a number is longer than 10 bytes");
  }

  zigzag() {
    return unzigzag(this.varint());
  }
}

// Collects JSON as text, which keeps 64-bit numbers exact. Every value adds to it, so its limit bounds the work.
export class Writer {
  constructor() {
    this.text = "";
  }

  add(text) {
    this.text += text;
    if (this.text.length > longestOutput) throw new Error("it would be more than 1 MiB of text");
  }

  // `addOne` writes an item between the brackets.
  each(brackets, items, addOne) {
    let separator = "";
    this.add(brackets[0]);
    for (const item of items) {
      this.add(separator);
      addOne(item);
      separator = ", ";
    }
    this.add(brackets[1]);
  }
}

export const unzigzag = (value) => (value >> 1n) ^ -(value & 1n);
export const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
export const quoted = (text) => JSON.stringify(String(text));
export const stringIn = (bytes) => quoted(new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes));
export const hexIn = (bytes) => `"0x${[...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("")}"`;

const real = (value) => (Number.isFinite(value) ? String(value) : quoted(value));
export const doubleIn = (bytes) => real(viewOf(bytes).getFloat64(0, true));

// With the fewest digits that are still this float.
export function floatIn(bytes) {
  const value = viewOf(bytes).getFloat32(0, true);
  return real([6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits))).find((near) => Math.fround(near) === value) || value);
}
