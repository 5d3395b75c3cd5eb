// What the sites' schema registries hold.

import { parameters, remember } from "./address.js";
import { get } from "./api.js";
import { indented } from "./contents.js";
import { h } from "./dom.js";
import { watch, watchEach, whenLoaded } from "./loading.js";
import { table } from "./table.js";
import { badge, card, faint, linkTo, note, nothingHere, select, tabs } from "./widgets.js";

const kinds = new Set(["schemas not copied", "schema id taken"]);
const typeName = (type) => ({ AVRO: "Avro", PROTOBUF: "Protobuf", JSON: "JSON Schema" })[type] || type;

// A registry is read whole, so only on request.
export function schemasPage(session, { view }) {
  const sites = session.sites.filter((each) => each.has_registry).map((each) => each.site);
  if (sites.length === 0)
    return { title: "Schemas", draw: () => nothingHere("No site has a schema registry", "With `schema.registry.url` for its sites, a flow copies schemas, and messages are shown decoded.") };
  const site = sites.includes(view) ? view : sites[0];
  const subjects = watch(() => get("subjects", { site }));
  const wanted = [
    { key: "subject", title: "Subject", cell: ({ subject }) => linkTo("subject", { site, subject }, subject) },
    { key: "type", title: "Type", cell: ({ type }) => badge(typeName(type), "kind") },
    { key: "versions", title: "Versions", numeric: true },
    { key: "version", title: "Latest version", numeric: true },
    { key: "id", title: "Its id", numeric: true, cell: ({ id }) => id },
  ];
  const draw = (status) => [
    status && status.risks.filter(({ kind }) => kinds.has(kind)).slice(0, 10).map(({ flow, name, detail, cure }) => note("warn", `${flow} ${name}: ${detail}. Cure: ${cure}`)),
    tabs("schemas", {}, sites.map((name) => [name, name]), site),
    card(
      [`Subjects on ${site}`, h("button", { click: subjects.reload }, "Refresh")],
      whenLoaded(subjects, (data) => table(wanted, data.subjects, { filtered: true, identify: ({ subject }) => subject, empty: "It has no subject." })),
    ),
  ];
  return { title: "Schemas", draw };
}

export function subjectPage(session, { site, subject }) {
  const versions = watch(() => get("subject", { site, subject }));
  const schemaWith = watchEach((id) => get("schema", { site, id }));
  const drawText = ({ name, text }) => [name && h("h3", {}, `Refers to ${name}`), h("pre", { tabindex: 0, class: "whole" }, indented(text))];

  function draw({ versions: all }) {
    if (all.length === 0) return nothingHere("No versions", `The registry of ${site} has no such subject.`);
    const chosen = all.find(({ version }) => String(version) === parameters().version) || all[all.length - 1];
    const options = all.map(({ version, id, deleted }) => [version, `${version} (id ${id}${deleted ? ", deleted" : ""})`]).reverse();
    return card(
      typeName(chosen.type),
      h("div", { class: "controls" }, select("Version", "version", options, { chosen: chosen.version, change: (event) => remember({ version: event.target.value }) })),
      session.role ? whenLoaded(schemaWith(chosen.id), ({ schemas }) => schemas.map(drawText)) : faint("A schema's text needs a login."),
    );
  }
  return { title: subject, parent: [linkTo("schemas", { view: site }, "Schemas"), ` / ${site}`], tab: "schemas", draw: () => whenLoaded(versions, draw) };
}
