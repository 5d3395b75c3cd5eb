import { svg } from "./dom.js";
import { number } from "./format.js";

// The newest value is at the right. An unknown one leaves a gap.
export function lagChart(lags, style) {
  const peak = Math.max(0, ...lags);
  const width = Math.max(lags.length - 1, 10);
  const points = lags.map((lag, index) => {
    if (lag === null) return "";
    const point = `${100 - (98 * (lags.length - 1 - index)) / width} ${92 - (84 * lag) / Math.max(peak, 1)}`;
    return index === 0 || lags[index - 1] === null ? `M${point}h0` : `L${point}`;
  });
  const label = `Lag in records, at most ${number(peak)}`;
  return svg(
    "svg",
    { class: style, viewBox: "0 0 102 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
    svg("title", {}, label),
    svg("path", { d: points.join("") }),
  );
}
