import { table } from "./table.js";
import { badge, card, linkTo, note, nothingHere } from "./widgets.js";

const kinds = new Set(["gateway", "uncopied topic", "unplaced copies"]);
const wanted = [
  { key: "gateway", title: "Gateway" },
  { key: "flow", title: "Flow" },
  { key: "state", title: "State", cell: ({ state }) => badge(state, { serving: "good", holding: "warn" }[state] || "bad") },
  { key: "site", title: "Serves", cell: ({ site }) => linkTo("site", { site }, site) },
  { key: "era", title: "Era", numeric: true },
  { key: "connections", title: "Connections", numeric: true },
  { key: "clients", title: "Clients", wide: true },
];

function draw({ gateways, risks, flows }) {
  const rows = [...gateways].sort((a, b) => (a.state === "serving") - (b.state === "serving"));
  return [
    flows.filter((flow) => flow.is_unread).map(({ flow }) => note("warn", `The gateways of ${flow} are unknown, since its target cannot be read.`)),
    risks.filter(({ kind }) => kinds.has(kind)).slice(0, 10).map(({ name, detail, cure }) => note("warn", `${name}: ${detail}. Cure: ${cure}`)),
    rows.length > 0
      ? card(null, table(wanted, rows, { filtered: true, identify: ({ flow, gateway }) => `${flow} ${gateway}` }))
      : nothingHere("No gateway has reported", "Clients that connect to a gateway follow a failover by themselves. A flow gets one with `gateway.listeners`."),
  ];
}

export const gatewaysPage = () => ({ title: "Gateways", needsStatus: true, draw });
