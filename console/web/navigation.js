// The bar that leads to every page, with a count of what needs attention there.

import { addressOf } from "./address.js";
import { h } from "./dom.js";
import { groupIsTrouble } from "./groups.js";
import { isTrouble, troubleOn } from "./status.js";

const icons = {
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  topics: "M4 6h16M4 12h11M4 18h14",
  groups: "M6 8a3 3 0 1 0 6 0a3 3 0 1 0-6 0M3 20a6 6 0 0 1 12 0M16 5a3 3 0 0 1 0 6M18 15a6 6 0 0 1 3 5",
  failover: "M4 8h15l-4-4M20 16H5l4 4",
  gateways: "M3 12h7l5-6h6M10 12l5 6h6",
  schemas: "M9 4C5 4 9 12 4 12c5 0 1 8 5 8M15 4c4 0 0 8 5 8c-5 0-1 8-5 8",
  rescued: "M12 4v10M8 10l4 4l4-4M4 15v5h16v-5",
  history: "M4 12a8 8 0 1 0 16 0a8 8 0 1 0-16 0M12 8v4l3 2",
  site: "M4 5h16v6H4zM4 13h16v6H4zM8 8h.1M8 16h.1",
};

const entries = [
  ["overview", "Overview"],
  ["topics", "Topics", (status) => status.topics.filter(isTrouble)],
  ["groups", "Groups", (status) => status.groups.filter(groupIsTrouble)],
  ["failover", "Failover", (status) => status.risks],
  ["gateways", "Gateways", (status) => status.gateways.filter(({ state }) => state !== "serving")],
  ["schemas", "Schemas"],
  ["rescued", "Rescued records", (status) => status.risks.filter(({ kind }) => kind === "unread rescued records")],
  ["history", "History"],
];

function entry(page, values, text, isCurrent, mark, meaning) {
  return h(
    "a",
    { href: addressOf(page, values), "aria-current": isCurrent && "page" },
    h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: icons[page] })),
    h("span", {}, text),
    Boolean(mark) && h("b", { class: "mark", title: meaning }, mark),
  );
}

// `current` is a page's name, or "site" and a site's.
export function navigation(session, status, current) {
  const page = ([name, text, troubles]) => entry(name, {}, text, name === current, status && troubles && troubles(status).length, "These need attention");
  const site = ({ site: name }) => {
    const trouble = status && troubleOn(name, status);
    return entry("site", { site: name }, name, current === `site ${name}`, trouble && "!", trouble || undefined);
  };
  return h("nav", { "aria-label": "Pages" }, session.has_flows && entries.map(page), h("p", {}, "Sites"), session.sites.map(site));
}
