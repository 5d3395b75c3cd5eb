#include "mirror/ops/failover/rescue.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/config/values.h"
#include "common/records/batch_builder.h"
#include "mirror/ops/commands/delivery.h"
#include "mirror/pipeline/forwarder.h"
#include "mirror/sync/jobs.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {
namespace {

using Visit = std::function<bool(const records::Record&)>;

constexpr std::string_view offset_header = "twinlog.origin.offset";
constexpr std::size_t batch_bytes = std::size_t{256} << 10;

// Returns the offset to go on from if `visit` says to stop, and otherwise none.
Task<SourceOffset> read_ranges(FlowContext& out, const Rescue& rescue, SourceOffset from, Visit visit) {
  SourceOffset stopped_before;
  const Visit until_told = [&](const records::Record& record) {
    if (!visit(record)) stopped_before = SourceOffset{record.offset.value + 1};
    return !stopped_before.known();
  };
  for (const auto& [first, end] : rescue.ranges) {
    if (end <= from) continue;
    // Most gaps are a single marker, so no more is fetched than they could hold.
    const std::int32_t bytes = end - first == 1 ? 1 : static_cast<std::int32_t>(batch_bytes);
    client::PartitionReader reader{out.source,
                                   rescue.source,
                                   on_wire(std::max(first, from)),
                                   on_wire(end),
                                   {isolation_of(out.settings), bytes}};
    co_await reader.visit_records(until_told);
    if (stopped_before.known()) break;
    if (reader.is_held_back()) {
      throw Error(
          "an open transaction on {} hides {} from offset {} on; run this again once it has been aborted or "
          "has timed out",
          out.settings.source_alias, to_string(rescue.source), reader.position().value);
    }
  }
  co_return stopped_before;
}

std::optional<std::int64_t> number_in(const records::Record& record, std::string_view header) {
  std::optional<std::int64_t> number;
  for (const auto& [key, value] : record.headers) {
    if (key == header) number = properties::parse_integer(value.value_or(""));
  }
  return number;
}

Task<SourceOffset> first_unsaved(FlowContext& out, const Rescue& rescue, const TopicPartition& destination) {
  const Offset start =
      co_await client::list_offset(out.target_admin, destination, protocol::earliest_timestamp);
  const Offset end = co_await client::list_offset(out.target_admin, destination, protocol::latest_timestamp);
  SourceOffset next{0};
  const Visit look = [&](const records::Record& record) {
    if (number_in(record, rescue_header) == epoch_ms(rescue.failover))
      next = SourceOffset{number_in(record, offset_header).value_or(-1) + 1};
    return true;
  };
  client::PartitionReader reader{out.target_admin, destination, std::max(start, end - 1), end, {}};
  co_await reader.visit_records(look);
  co_return next;
}

Task<> create_rescued_topic(FlowContext& out, FlowContext& home, const Rescue& rescue) {
  const std::string& name = rescue.saved_to;
  if (home.state().commands().overrides.route(name) == nullptr) {
    home.journal().note(state_record::route(name, Route{Route::Kind::nowhere}));
    co_await store_commands(home);
    co_await await_workers(home);
  }
  const client::TopicLayout original = co_await out.source_admin.describe_topic(rescue.source.topic);
  const client::TopicLayout layout = co_await out.target_admin.describe_topic(name);
  const auto partitions = static_cast<std::int32_t>(original.leaders.size());
  if (layout.error == protocol::ErrorCode::none) {
    const std::map<std::string, std::int32_t> growth{{name, partitions}};
    if (std::ssize(layout.leaders) < partitions) co_await client::grow_topics(out.target_admin, growth);
    co_return;
  }
  const std::int16_t replicas = co_await replicas_on(out.target_admin, out.settings.topic_replicas);
  const std::vector<client::NewTopic> topics{{name,
                                              partitions,
                                              replicas,
                                              {{"cleanup.policy", "delete"},
                                               {"retention.ms", "-1"},
                                               {"retention.bytes", "-1"},
                                               {"message.timestamp.type", "CreateTime"},
                                               {"max.message.bytes", "100000000"}}}};
  const client::Outcomes outcomes = co_await create_topics_as_allowed(out.target_admin, topics, "");
  if (!outcomes.at(name).ok())
    throw Error("{}",
                explain_creation(out.target_admin, topics.front(), outcomes.at(name), "replication.factor"));
}

Task<bool> save_the_rest(FlowContext& out, const Rescue& rescue) {
  const TopicPartition destination{rescue.saved_to, rescue.source.partition};
  const std::string partition = std::to_string(rescue.source.partition);
  const std::string failover = std::to_string(epoch_ms(rescue.failover));
  for (SourceOffset next = co_await first_unsaved(out, rescue, destination); next.known();) {
    records::BatchBuilder builder;
    const Visit add = [&](records::Record record) {
      const std::string offset = std::to_string(record.offset.value);
      record.headers.insert(record.headers.end(), {{"twinlog.origin.site", out.settings.source_alias},
                                                   {"twinlog.origin.topic", rescue.source.topic},
                                                   {"twinlog.origin.partition", partition},
                                                   {offset_header, offset},
                                                   {rescue_header, failover}});
      builder.add(record);
      return builder.unpacked_size() < batch_bytes;
    };
    next = co_await read_ranges(out, rescue, next, add);
    if (builder.count() > 0) co_await client::produce(out.target, destination, builder.finish());
  }
  co_return true;
}

}  // namespace

std::string rescued_topic(const std::string& source_topic) { return "rescued." + source_topic; }

Task<> count_rescue(FlowContext& out, Rescue& rescue, RescueMode mode) {
  rescue.saved_to = mode == RescueMode::topic ? rescued_topic(rescue.source.topic)
                                              : out.topics.target_topic(rescue.source.topic);
  const Visit count = [&](const records::Record& record) {
    rescue.last = SourceOffset{record.offset.value};
    if (rescue.records++ == 0) rescue.first = rescue.last;
    return true;
  };
  co_await read_ranges(out, rescue, SourceOffset{0}, count);
}

Task<> save_rescue(FlowContext& out, FlowContext& home, const Rescue& rescue) {
  if (rescue.records == 0) co_return;
  log::info("{}: saving {} of {} to {}", out.settings.name(), report::count_of(rescue.records, "record"),
            to_string(rescue.source), rescue.saved_to);
  if (rescue.saved_to == rescued_topic(rescue.source.topic)) co_await create_rescued_topic(out, home, rescue);
  const Job save = [&] { return save_the_rest(out, rescue); };
  co_await with_retries(save);
}

report::Table table_of(const std::vector<Rescue>& rescues) {
  report::Table table{"rescued", {"topic", "partition", "first", "last", "records", "saved_to"}};
  for (const Rescue& rescue : rescues) {
    if (rescue.records > 0)
      table.rows.push_back({rescue.source.topic, rescue.source.partition, rescue.first, rescue.last,
                            rescue.records, rescue.saved_to});
  }
  return table;
}

}  // namespace twinlog::mirror
