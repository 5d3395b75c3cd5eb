// Lines over time, drawn by Chart.js.

/* global Chart */

import { h, redraw } from "./dom.js";
import { number } from "./format.js";

const minuteMs = 60000;
const hourMs = 60 * minuteMs;
const longestGapMs = minuteMs;
const tickSeconds = [15, 30, 60, 120, 300, 600, 900, 1200];
const colours = 10;
const mostInALegend = 4;
const darkness = matchMedia("(prefers-color-scheme: dark)");
const compact = new Intl.NumberFormat("en", { notation: "compact" });
const charts = new Map();

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const clock = (time, seconds) => new Date(time).toLocaleTimeString([], { hourCycle: "h23", timeStyle: seconds ? "medium" : "short" });

// Samples that are missing leave a gap, as unknown ones do.
function withGaps(points) {
  return points.flatMap((point, index) => (index > 0 && point.x - points[index - 1].x > longestGapMs ? [{ x: point.x - 1, y: null }, point] : [point]));
}

function timeAxis(lines, now, width) {
  const min = Math.max(Math.min(now - minuteMs, ...lines.map(({ points }) => points[0].x)), now - hourMs);
  const stepMs = 1000 * (tickSeconds.find((seconds) => (now - min) / (1000 * seconds) <= width / 85) || 1800);
  const afterBuildTicks = (axis) => {
    axis.ticks = [];
    for (let value = Math.ceil(min / stepMs) * stepMs; value <= now; value += stepMs) axis.ticks.push({ value });
  };
  const ticks = { color: colour("faint"), maxRotation: 0, callback: (value) => clock(value, stepMs < minuteMs) };
  return { type: "linear", min, max: now, afterBuildTicks, ticks, grid: { display: false, borderColor: colour("line") } };
}

function optionsFor(lines, unit, now, width) {
  const label = ({ dataset, parsed }) => ` ${dataset.label}: ${number(parsed.y)} ${unit}`;
  return {
    animation: false,
    parsing: false,
    maintainAspectRatio: false,
    interaction: { mode: "nearest", axis: lines.length > 1 ? "xy" : "x", intersect: false },
    scales: {
      x: timeAxis(lines, now, width),
      y: {
        min: 0,
        suggestedMax: 4,
        grace: "5%",
        title: { display: true, text: unit, color: colour("faint") },
        ticks: { color: colour("faint"), maxTicksLimit: 5, precision: 0, callback: (value) => compact.format(value) },
        grid: { color: colour("line"), drawBorder: false, tickLength: 6 },
      },
    },
    plugins: {
      legend: { display: lines.length > 1 && lines.length <= mostInALegend, position: "bottom", labels: { color: colour("faint"), boxWidth: 10, boxHeight: 2 } },
      tooltip: { displayColors: false, padding: 10, callbacks: { title: ([item]) => item && clock(item.parsed.x, true), label } },
    },
  };
}

function fill(canvas, lines, unit, now) {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  if (!charts.has(canvas)) charts.set(canvas, { chart: new Chart(canvas, { type: "line", options: { maintainAspectRatio: false } }) });
  const own = charts.get(canvas);
  const version = `${now} ${darkness.matches} ${lines.map(({ label }) => label)}`;
  if (own.version === version) return;
  own.version = version;
  const { chart } = own;
  // A dataset that stays the same object keeps its tooltip, and stays hidden if it was.
  chart.data.datasets = lines.map(({ label, points }, index) => {
    const borderColor = colour(`series${index % colours}`);
    const pointRadius = ({ dataIndex: at, dataset: { data } }) => ([data[at - 1], data[at + 1]].some((next) => next && next.y !== null) ? 0 : 2);
    const look = { borderColor, backgroundColor: `${borderColor}22`, fill: lines.length === 1, clip: 6, borderWidth: 2, pointRadius, pointHoverRadius: 4 };
    return Object.assign(chart.data.datasets.find((each) => each.label === label) || {}, { label, data: withGaps(points), ...look });
  });
  chart.options = optionsFor(lines, unit, now, canvas.parentNode.clientWidth);
  chart.update();
}

// A line is {label, points}, and has at least one point {x: time, y: value or null}.
export function timeChart(title, unit, lines, now) {
  const peak = lines.flatMap(({ points }) => points).reduce((most, { y }) => (y !== null && y >= most ? y : most), null);
  const description = `${title}, at most ${number(peak)} ${unit}`;
  return h("div", { class: "chart" }, h("canvas", { role: "img", "aria-label": description, drawn: (canvas) => fill(canvas, lines, unit, now) }));
}

export function endRemovedCharts() {
  for (const [canvas, { chart }] of charts) {
    if (canvas.isConnected) continue;
    chart.destroy();
    charts.delete(canvas);
  }
}

darkness.addEventListener("change", redraw);
