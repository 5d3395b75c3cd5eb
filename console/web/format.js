const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export const number = (value) => (value === null ? "unknown" : numbers.format(value));
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const flowName = (row) => `${row.source} → ${row.target}`;
export const capital = (text) => text.slice(0, 1).toUpperCase() + text.slice(1);
export const utc = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");

// Each is unknown if any of the values is.
export const total = (rows, key) => rows.reduce((sum, row) => (sum === null || row[key] === null ? null : sum + row[key]), 0);
export const highest = (rows, key) => rows.reduce((most, row) => (most === null || row[key] === null ? null : Math.max(most, row[key])), 0);

export function duration(seconds) {
  if (seconds === null) return "unknown";
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([each]) => seconds >= 2 * each) || [1, "s"];
  return `${number(seconds / size)} ${unit}`;
}

export function bytes(size) {
  if (size === null) return "unknown";
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 5);
  return `${number(size / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

export const ago = (time) => `${duration(Math.max(Math.round((Date.now() - Date.parse(time)) / 1000), 0))} ago`;

// A pattern that matches this name alone.
export const literal = (name) => name.replace(/\W/gu, (letter) => (letter === "-" ? letter : `\\x{${letter.codePointAt(0).toString(16)}}`));
