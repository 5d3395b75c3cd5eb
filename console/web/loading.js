// What a page asks for while it is open, and what its buttons do. Each outcome draws the page again.

import { h, redraw } from "./dom.js";
import { faint, note } from "./widgets.js";

const running = new Set();

export function endWatches() {
  for (const watched of running) watched.end();
}

// Calls `load` now, and again after each pause while the tab is visible. A failure leaves the last `data`.
// What takes the sites long is asked for less often.
export function watch(load, pauseMs) {
  let timer = 0;
  let latest = 0;
  const later = (ms) => void (timer = pauseMs && setTimeout(() => (document.hidden ? later(ms) : watched.reload()), ms));
  const watched = {
    data: null,
    failure: null,
    async reload() {
      if (!running.has(watched)) return;
      clearTimeout(timer);
      const [own, began] = [++latest, performance.now()];
      const outcome = await load().then((data) => ({ data, failure: null }), (failure) => ({ failure }));
      if (own !== latest || !running.has(watched)) return;
      Object.assign(watched, outcome);
      later(outcome.failure ? pauseMs : Math.max(pauseMs, 3 * (performance.now() - began)));
      redraw();
    },
    end() {
      clearTimeout(timer);
      running.delete(watched);
    },
  };
  running.add(watched);
  watched.reload();
  return watched;
}

// Returns a function that gives the watch of a site or a flow, and starts it at first use. Three load at a time,
// since silent sites would otherwise take all of the browser's connections.
export function watchEach(load, pauseMs) {
  const watches = new Map();
  const queues = [Promise.resolve(), Promise.resolve(), Promise.resolve()];
  return (...names) => {
    const key = JSON.stringify(names);
    const queue = watches.size % queues.length;
    const inTurn = () => {
      const result = queues[queue].then(() => running.has(watches.get(key)) && load(...names));
      queues[queue] = result.catch(() => {});
      return result;
    };
    if (!watches.has(key)) watches.set(key, watch(inTurn, pauseMs));
    return watches.get(key);
  };
}

export const freshData = (watched) => (watched.failure ? null : watched.data);

export function whenLoaded({ data, failure }, draw) {
  return [
    failure && note("bad", `${failure.message}${data ? ". What is shown is out of date." : ""}`),
    data ? h("div", { class: failure ? "stack stale" : "stack" }, draw(data)) : !failure && faint("Loading…"),
  ];
}

// `view` shows what the last `run` has returned, which may be a function that draws, or its failure. A run is
// ignored while another is under way.
export function action(work) {
  let outcome = null;
  let isRunning = false;
  function end(result) {
    outcome = result;
    isRunning = false;
    redraw();
  }
  return {
    run(...values) {
      if (isRunning) return;
      isRunning = true;
      outcome = faint("Working…");
      work(...values).then(end, (failure) => end(note("bad", failure.message)));
    },
    view: () => h("output", {}, typeof outcome === "function" ? outcome() : outcome),
  };
}
