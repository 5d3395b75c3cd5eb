import { get, post } from "./api.js";
import { badge, faint, form, h, input, linkTo, report, section } from "./dom.js";
import { messageBrowser } from "./messages.js";
import { plainTable, table, warningsOf } from "./table.js";

function healthOf(topic) {
  if (topic.leaderless > 0) return badge(`${topic.leaderless} without a leader`, "bad");
  return topic.under_replicated > 0 ? badge(`${topic.under_replicated} under-replicated`, "warn") : badge("in sync", "good");
}

// A form whose change `reload` then shows.
const changeForm = (fields, button, path, fixed, reload) =>
  form(fields, button, async (values) => {
    const { summary } = await post(path, { ...fixed, ...values });
    setTimeout(reload, 500); // Brokers learn of a change shortly after the controller.
    return h("p", { class: "good" }, summary);
  });

export function sitePage({ session, parameters }) {
  const site = parameters.site || (session.sites[0] || {}).site;
  const topics = table(
    [
      { key: "topic", title: "Topic", cell: ({ topic }) => linkTo("topic", { site, topic }, topic) },
      { key: "partitions", title: "Partitions", numeric: true },
      { key: "replicas", title: "Replicas", numeric: true },
      { key: "under_replicated", title: "Health", cell: healthOf },
    ],
    { filter: "", empty: "It has no topics." },
  );
  const output = h("div");
  const load = () =>
    report(output, async () => {
      const data = await get("site", { site });
      data.topics.sort((a, b) => b.leaderless - a.leaderless || b.under_replicated - a.under_replicated || a.internal - b.internal);
      return [warningsOf(data), section("Brokers", plainTable(data.brokers), faint(`Cluster ${data.cluster_id}`)), section("Topics", topics.set(data.topics))];
    });
  load();
  const fields = [
    input("Name", "topic", { required: true }),
    input("Partitions", "partitions", { type: "number", min: 1, value: 1 }),
    input("Replicas", "replicas", { type: "number", min: 1, placeholder: "default" }),
  ];
  const creation = session.role === "operator" && section("Create a topic", changeForm(fields, "Create", "topic", { site }, load));
  return { title: `Site ${site}`, tab: `site ${site}`, element: h("div", {}, output, creation) };
}

export function topicPage({ session, parameters: { site, topic } }) {
  const output = h("div");
  const load = () =>
    report(output, async () => {
      const data = await get("topic", { site, topic });
      return h("div", { class: "columns" }, section("Partitions", plainTable(data.partitions)), section("Settings", plainTable(data.settings, { empty: "All are the broker's defaults." })));
    });
  load();
  const field = input("Partitions in all", "partitions", { type: "number", min: 2, required: true });
  const growth =
    session.role === "operator" &&
    section("Add partitions", faint("Keys then go to other partitions than before, and this cannot be undone."), changeForm(field, "Add", "partitions", { site, topic }, load));
  const wishes = [
    input("Replicas", "replicas", { type: "number", min: 1, placeholder: "as now" }),
    input("On brokers", "brokers", { placeholder: "all" }),
    input("Only partition", "partition", { type: "number", min: 0, placeholder: "all" }),
  ];
  const moving =
    session.role === "operator" &&
    section("Change replicas", faint("Records are copied at full speed; twinlog reassign has a throttle."), changeForm(wishes, "Move", "replicas", { site, topic }, load));
  const messages = session.role ? messageBrowser(site, topic) : faint("Contents need a login; see twinlog passwd --help.");
  return { title: `${topic} on ${site}`, tab: `site ${site}`, element: h("div", {}, output, section("Messages", messages), growth, moving) };
}
