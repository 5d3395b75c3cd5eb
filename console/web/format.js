const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export const number = (value) => (value === null ? "unknown" : numbers.format(value));
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const flowName = (row) => `${row.source} → ${row.target}`;

export function duration(seconds) {
  if (seconds === null) return "unknown";
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([each]) => seconds >= 2 * each) || [1, "s"];
  return `${number(seconds / size)} ${unit}`;
}

export const ago = (time) => `${duration(Math.max(Math.round((Date.now() - Date.parse(time)) / 1000), 0))} ago`;

// A pattern that matches this name alone.
export const literal = (name) => name.replace(/\W/gu, (letter) => (letter === "-" ? letter : `\\x{${letter.codePointAt(0).toString(16)}}`));
