// One site's brokers, topics and messages, as a client sees them.

#include <fmt/format.h>

#include <algorithm>

#include <set>
#include "common/base/low_replication.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/client/topics.h"
#include "common/protocol/messages/metadata.h"
#include "common/security/crypto.h"
#include "console/api/route.h"
#include "tools/kafka_tools/admin/option_values.h"
#include "tools/kafka_tools/admin/reassign.h"

namespace twinlog::console {
namespace {

using client::Cluster;
using report::Report;
using Type = Parameter::Type;

constexpr std::int64_t most_messages = 200;
constexpr std::size_t most_bytes_of_a_field = 256 << 10;
constexpr std::size_t most_bytes_of_a_page = 4 << 20;
constexpr std::int64_t most_partitions = 100'000;

// `step` is a coroutine that takes the site, and `more` by value.
Response on_site(const Call& call, auto step, auto... more) {
  constexpr Duration longest_wait{10'000};
  const client::SiteSettings* known = mirror::find_in(call.subject->sites, call.text("site"));
  if (known == nullptr) throw Rejection(Status::not_found, "there is no such site; /api/session lists them");
  client::SiteSettings site = *known;
  site.request_timeout = std::min(site.request_timeout, longest_wait);
  return {await(call.executor.start(
      [site, step, more...](Workspace& workspace) { return step(workspace.site.emplace(site), more...); }))};
}

Task<Report> show_site(Cluster& site) {
  const client::TopicLayouts layouts = co_await site.describe_all();
  const std::size_t possible = std::min(site.brokers().size(), LowReplicationTopic::enough_replicas);
  Report output{.facts = {{"cluster_id", site.id()}}};
  report::Table topics{"topics"};
  std::map<BrokerId, std::int64_t> leads;
  std::map<BrokerId, std::int64_t> holds;
  for (const auto& [name, topic] : layouts) {
    std::size_t most = 0;
    std::size_t fewest = possible;
    for (const BrokerId leader : topic.leaders) ++leads[leader];
    for (const Replicas& replicas : topic.replicas) {
      for (const BrokerId broker : replicas) ++holds[broker];
      most = std::max(most, replicas.size());
      fewest = std::min(fewest, replicas.size());
    }
    topics.add({{"topic", name},
                {"partitions", topic.partition_count()},
                {"replicas", most},
                {"under_replicated", topic.under_replicated},
                {"leaderless", std::ranges::count(topic.leaders, BrokerId{})},
                {"internal", topic.is_internal}});
    if (topic.is_internal && fewest < possible)
      output.warnings.push_back(
          describe(LowReplicationTopic{name, fewest, possible}, site.settings().bootstrap.front()));
  }
  report::Table brokers{"brokers"};
  for (const auto& [id, rack] : site.racks())
    brokers.add({{"id", id},
                 {"address", to_string(site.brokers().at(id))},
                 {"rack", rack.empty() ? report::Cell{} : rack},
                 {"leaders", leads[id]},
                 {"replicas", holds[id]}});
  output.tables = {std::move(brokers), std::move(topics)};
  co_return output;
}

Task<Report> show_topic(Cluster& site, std::string name) {
  const client::TopicLayout layout = co_await site.describe_topic(name);
  if (layout.leaders.empty())
    throw Rejection(Status::not_found, fmt::format("{} shows no such topic", site.alias()));
  const client::LogRanges ranges = co_await client::list_ranges(site, layout.partitions(name));
  const std::vector<std::string> just_this{name};
  auto described = co_await client::describe_configs(site, just_this);
  report::Table partitions{"partitions"};
  for (const auto& [key, start] : ranges.starts) {
    const auto index = static_cast<std::size_t>(key.partition);
    partitions.add({{"partition", index},
                    {"leader", layout.leaders[index]},
                    {"replicas", to_string(layout.replicas[index])},
                    {"in_sync", to_string(layout.isr[index])},
                    {"start_offset", start.offset},
                    {"end_offset", ranges.ends.at(key).offset}});
  }
  report::Table settings{"settings"};
  for (const auto& [key, config] : described[name].configs) {
    if (config.source == protocol::ConfigSource::dynamic_topic && !config.sensitive)
      settings.add({{"name", key}, {"value", config.value}});
  }
  Report output;
  output.tables = {std::move(partitions), std::move(settings)};
  co_return output;
}

struct Page {
  TopicPartition partition;
  std::optional<std::int64_t> offset;
  std::optional<std::int64_t> time_ms;
  std::int64_t limit = 0;
};

// Messages as rows, until the page is full.
struct Rows {
  void add(const records::Record& record) {
    const auto size = record.value ? report::Cell{record.value->size()} : report::Cell{};
    messages.add({{"offset", record.offset},
                  {"time_ms", epoch_ms(record.timestamp)},
                  {"key_base64", encode(record.key)},
                  {"value_base64", encode(record.value)},
                  {"value_bytes", size}});
    for (const records::Header& header : record.headers) {
      if (bytes < 2 * most_bytes_of_a_page)
        headers.add({{"offset", record.offset},
                     {"name_base64", encode(header.key)},
                     {"value_base64", encode(header.value)}});
    }
  }

  report::Cell encode(std::optional<std::string_view> field) {
    constexpr std::size_t overhead = 32;
    const std::string_view shown = field.value_or("").substr(0, most_bytes_of_a_field);
    bytes += shown.size() + overhead;
    return field ? report::Cell{security::to_base64(shown)} : report::Cell{};
  }

  report::Table messages{"messages"};
  report::Table headers{"headers"};
  std::size_t bytes = 0;
};

// Where the newest records begin. Markers, aborted transactions and compaction leave offsets without one.
Task<Offset> find_newest(Cluster& site, Page page, Offset start, Offset end) {
  constexpr std::int64_t most_offsets = 100'000;
  std::set<Offset> newest;
  const std::function<bool(const records::Record&)> note = [&](const records::Record& record) {
    newest.insert(record.offset);
    if (std::ssize(newest) > page.limit) newest.erase(newest.begin());
    return true;
  };
  Offset from = end;
  while (std::ssize(newest) < page.limit && from > start && end - from < most_offsets) {
    const Offset until = std::exchange(from, std::max(start, from - std::max(page.limit, end - from)));
    client::PartitionReader reader{site, page.partition, from, until, {.bytes = 1 << 20}};
    co_await reader.visit_records(note);
  }
  co_return std::ssize(newest) < page.limit ? from : *newest.begin();
}

Task<Report> show_messages(Cluster& site, Page page) {
  const Offset start = co_await client::list_offset(site, page.partition, protocol::earliest_timestamp);
  const Offset end = co_await client::list_offset(site, page.partition, protocol::latest_timestamp);
  Offset from{page.offset.value_or(0)};
  if (!page.offset && !page.time_ms) from = co_await find_newest(site, page, start, end);
  if (page.time_ms) {
    const Offset found =
        co_await client::list_offset(site, page.partition, Timestamp{Duration{*page.time_ms}});
    from = found.known() ? found : end;
  }
  from = std::clamp(from, start, std::max(start, end));

  Rows rows;
  Offset next = from;
  const auto has_room = [&] {
    return std::ssize(rows.messages.rows) < page.limit && rows.bytes < most_bytes_of_a_page;
  };
  const std::function<bool(const records::Record&)> visit = [&](const records::Record& record) {
    rows.add(record);
    next = record.offset + 1;
    return has_room();
  };
  client::PartitionReader reader{site, page.partition, from, end, {.bytes = 1 << 20}};
  co_await reader.visit_records(visit);
  if (has_room()) next = std::clamp(reader.position(), next, std::max(next, end));
  Report output{
      .facts = {{"start_offset", start}, {"end_offset", end}, {"from_offset", from}, {"next_offset", next}}};
  output.tables = {std::move(rows.messages), std::move(rows.headers)};
  if (reader.is_held_back())
    output.warnings.emplace_back("an open transaction hides the records after these");
  co_return output;
}

Report outcome_of(const client::Outcomes& outcomes, const std::string& topic, std::string_view done) {
  const client::ApiError& outcome = outcomes.at(topic);
  if (!outcome.ok()) throw Rejection(Status::conflict, outcome.text());
  return {.summary = fmt::format("{} {}.", topic, done)};
}

Task<Report> create_topic(Cluster& site, client::NewTopic topic) {
  const std::vector<client::NewTopic> topics{topic};
  const client::Outcomes outcomes = co_await client::create_topics(site, topics);
  co_return outcome_of(outcomes, topic.name, "is created");
}

Task<Report> add_partitions(Cluster& site, std::string topic, std::int32_t count) {
  const std::map<std::string, std::int32_t> wanted{{topic, count}};
  const client::Outcomes outcomes = co_await client::grow_topics(site, wanted);
  co_return outcome_of(outcomes, topic, "now has " + report::count_of(count, "partition"));
}

Task<Report> reassign(Cluster& site, mirror::admin::Reassignment wanted) {
  co_await site.describe_brokers();
  const report::Report output = co_await mirror::admin::execute_reassignment(site, wanted);
  if (!output.failures.empty()) throw Rejection(Status::conflict, output.failures.front());
  co_return output;
}

std::int32_t partition_count(const Call& call) {
  return static_cast<std::int32_t>(call.number("partitions", 1, most_partitions).value_or(1));
}

Response get_messages(const Call& call) {
  const Page page{
      {call.text("topic"), static_cast<std::int32_t>(call.number("partition", 0, INT32_MAX).value_or(0))},
      call.number("offset", 0, INT64_MAX),
      call.number("time_ms", 0, INT64_MAX),
      call.number("limit", 1, most_messages).value_or(20)};
  if (page.offset && page.time_ms) throw Error("give offset or time_ms, not both");
  return on_site(call, show_messages, page);
}

Response post_topic(const Call& call) {
  const client::NewTopic topic{call.text("topic"), partition_count(call),
                               static_cast<std::int16_t>(call.number("replicas", 1, INT16_MAX).value_or(-1))};
  call.note(fmt::format("create {} on {}", topic.name, call.text("site")));
  return on_site(call, create_topic, topic);
}

Response post_partitions(const Call& call) {
  call.note(fmt::format("give {} on {} {} partitions", call.text("topic"), call.text("site"),
                        partition_count(call)));
  return on_site(call, add_partitions, call.text("topic"), partition_count(call));
}

Response post_replicas(const Call& call) {
  mirror::admin::Reassignment wanted{.brokers = mirror::admin::parse_brokers(call.text("brokers"), "brokers"),
                                     .factor = call.number("replicas", 1, INT16_MAX),
                                     .is_additional = true};
  if (const auto partition = call.number("partition", 0, INT32_MAX)) {
    if (wanted.brokers.empty() || wanted.factor)
      throw Error("for one partition, give brokers and not replicas");
    wanted.plan[{call.text("topic"), static_cast<std::int32_t>(*partition)}] = wanted.brokers;
  } else {
    wanted.topics = {call.text("topic")};
  }
  call.note(fmt::format("reassign {} on {}", call.text("topic"), call.text("site")));
  return on_site(call, reassign, wanted);
}

}  // namespace

std::vector<Route> site_routes() {
  const Parameter site{"site", "A site's alias.", Type::string, true};
  const Parameter topic{"topic", "A topic's name on that site.", Type::string, true};
  return {
      {"GET",
       "/api/site",
       Need::status,
       "A site's brokers and topics.",
       {site},
       {"brokers", "topics"},
       [](const Call& call) { return on_site(call, show_site); }},
      {"GET",
       "/api/topic",
       Need::status,
       "A topic's partitions, replicas and own settings.",
       {site, topic},
       {"partitions", "settings"},
       [](const Call& call) { return on_site(call, show_topic, call.text("topic")); }},
      {"GET",
       "/api/messages",
       Need::contents,
       "Committed messages, by default the newest. A key, value or header is cut at 256 KiB, and a page ends "
       "after 4 MiB.",
       {site,
        topic,
        {"partition", "Default: 0.", Type::integer},
        {"offset", "The first offset.", Type::integer},
        {"time_ms", "Begin at the first message of this time or later, in milliseconds since 1970.",
         Type::integer},
        {"limit", "How many, up to 200. Default: 20.", Type::integer}},
       {"messages", "headers"},
       get_messages},
      {"POST",
       "/api/topic",
       Need::action,
       "Creates a topic.",
       {site,
        topic,
        {"partitions", "Default: 1.", Type::integer},
        {"replicas", "Default: the broker's.", Type::integer}},
       {},
       post_topic},
      {"POST",
       "/api/partitions",
       Need::action,
       "Adds partitions to a topic.",
       {site, topic, {"partitions", "How many it is to have in all.", Type::integer, true}},
       {},
       post_partitions},
      {"POST",
       "/api/replicas",
       Need::action,
       "Starts moving a topic's replicas, so that they are spread evenly over the brokers.",
       {site,
        topic,
        {"replicas", "How many each partition is to have. Default: as many as now.", Type::integer},
        {"brokers", "Their ids, separated by commas. Default: all that run."},
        {"partition", "Move only this one, to exactly those brokers.", Type::integer}},
       {"partitions"},
       post_replicas},
  };
}

}  // namespace twinlog::console
