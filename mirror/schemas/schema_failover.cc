#include "mirror/schemas/schema_failover.h"

#include <algorithm>

#include <fmt/format.h>
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "mirror/schemas/import_mode.h"
#include "mirror/schemas/schema_plan.h"

namespace twinlog::mirror {
namespace {

constexpr std::int64_t most_searched_offsets = 100'000;

struct MissingSchemas {
  std::set<std::int32_t> ids;
  std::int64_t records = 0;
  Offset first;
  Offset last;
};

// Bytes that only look like an id seldom give one just above those that are known.
Task<MissingSchemas> search_partition(FlowContext& flow, const Catalog& catalog, SchemaId highest,
                                      TopicPartition copy, std::pair<Offset, Offset> range) {
  const bool has_key_subject = !catalog.versions_of(copy.topic + "-key").empty();
  const bool has_value_subject = !catalog.versions_of(copy.topic + "-value").empty();
  MissingSchemas missing;
  const auto is_missing = [&](std::optional<std::string_view> bytes, bool has_subject) {
    const SchemaId id = schema_id_in(bytes);
    const bool is_plausible =
        has_subject || (id > highest && id.value - highest.value <= most_new_schema_ids);
    if (!id.known() || !is_plausible || !catalog.with_id(id).empty()) return false;
    missing.ids.insert(id.value);
    return true;
  };
  const std::function<bool(const records::Record&)> visit = [&](const records::Record& record) {
    const bool key_lacks = has_key_subject && is_missing(record.key, true);
    if (!is_missing(record.value, has_value_subject) && !key_lacks) return true;
    if (missing.records++ == 0) missing.first = record.offset;
    missing.last = record.offset;
    return true;
  };
  client::PartitionReader reader{flow.target_admin,
                                 std::move(copy),
                                 std::max(range.first, range.second - most_searched_offsets),
                                 range.second,
                                 {.isolation = protocol::IsolationLevel::read_uncommitted}};
  co_await reader.visit_records(visit);
  co_return missing;
}

bool is_live_on_both_sites(const FlowContext& flow) {
  std::set<Promotion::Stage> stages;
  for (const TopicPartition& source : flow.state().links()) {
    const std::string& topic = source.topic;
    if (flow.topics.covers(topic) && !flow.topics.is_heartbeats(topic) && !flow.topics.is_internal(topic))
      stages.insert(flow.topics.promotion(topic).stage);
  }
  return stages.contains(Promotion::Stage::done) && stages.contains(Promotion::Stage::lifted);
}

// Whether applications use the target of a reverse flow, for topics that were not failed over.
Task<bool> has_topics_left_on_target(FlowContext& flow) {
  if (!flow.settings.is_reverse_only) co_return false;
  co_await flow.neighbours.read_source();
  const State* out = flow.neighbours.into_source(flow.settings.target_alias);
  if (out == nullptr) co_return false;
  const auto is_left = [&](const TopicPartition& source) {
    return out->commands().overrides.promotion(source.topic).stage == Promotion::Stage::lifted &&
           !flow.topics.is_heartbeats(source.topic);
  };
  co_return std::ranges::any_of(out->links(), is_left);
}

Task<> import_placeholder(FlowContext& flow, Registry& target, std::string subject, SchemaId id) {
  const Schema placeholder{
      .place = {subject, 1},
      .id = id,
      .text = fmt::format(R"({{"type":"record","name":"ReservedIds{}","fields":[]}})", id.value)};
  co_await enter_import_mode(flow, target, subject);
  const SchemaId given = co_await target.add(placeholder, true);
  co_await restore_modes(flow, target);
  if (given != id) throw Error("the schema registry of {} chooses ids itself", target.alias());
}

std::string placeholder_subject(const FlowContext& flow, std::string_view name) {
  return fmt::format("{}{}{}{}", own_subject_prefix, flow.settings.source_alias, placeholder_infix, name);
}

}  // namespace

Task<> separate_ids(FlowContext& flow, const Catalog& source, Registry& target) {
  const FlowSettings& settings = flow.settings;
  const bool has_topics_left = co_await has_topics_left_on_target(flow);
  if (!has_topics_left && !is_live_on_both_sites(flow) && settings.opposite_topics.include().empty())
    co_return;
  const Catalog catalog = co_await target.read_catalog();
  const SchemaId id = placeholder_id(source, catalog, settings.source_alias < settings.target_alias);
  if (id.known())
    co_await import_placeholder(flow, target, placeholder_subject(flow, fmt::format("from-{}", id.value)),
                                id);
}

Task<> reserve_schema_ids(FlowContext& flow, Registry& target) {
  const bool is_split = is_live_on_both_sites(flow);
  EraNumber era;
  for (const auto& [topic, promotion] : flow.state().commands().overrides.promoted_topics) {
    if ((promotion.forced || is_split) && promotion.stage == Promotion::Stage::done)
      era = std::max(era, promotion.era);
  }
  if (!era.known() || flow.topics.translates_schema_ids) co_return;
  const std::string subject = placeholder_subject(flow, std::to_string(era.value));
  const Catalog catalog = co_await target.read_catalog();
  if (catalog.versions_of(subject).empty())
    co_await import_placeholder(flow, target, subject, above_reserved_ids(catalog.highest_id(), 1));
}

Task<std::vector<std::string>> make_writable(FlowContext& flow, Registry& target,
                                             std::set<std::string> source_topics) {
  const std::string writable = "READWRITE";
  co_await restore_modes(flow, target);
  std::set<std::string> subjects{""};
  const Catalog catalog = co_await target.read_catalog();
  for (const std::string& topic : source_topics) {
    for (const std::string& subject : {topic + "-key", topic + "-value"}) {
      if (!catalog.versions_of(subject).empty()) subjects.insert(subject);
    }
  }
  std::vector<std::string> changes;
  for (const std::string& subject : subjects) {
    const std::string mode = co_await target.mode(subject);
    if (mode.empty() || mode == writable) continue;
    co_await target.set_mode(subject, writable);
    changes.push_back(fmt::format("the mode of {} on {} was {}, and is now {}",
                                  subject.empty() ? "the schema registry" : "the subject " + subject,
                                  target.alias(), mode, writable));
  }
  co_return changes;
}

Task<std::vector<std::string>> find_records_without_schema(FlowContext& flow, Registry& target,
                                                           std::vector<TopicPartition> copies) {
  const Catalog catalog = co_await target.read_catalog();
  SchemaId highest{0};
  for (const auto& [place, schema] : catalog.all()) {
    if (!place.subject.starts_with(own_subject_prefix)) highest = std::max(highest, schema.id);
  }
  const client::LogRanges ranges = co_await client::list_ranges(flow.target_admin, copies);
  std::vector<std::string> found;
  const auto search = [&](std::size_t index) -> Task<> {
    const TopicPartition& copy = copies[index];
    const std::pair range{ranges.starts.at(copy).get(), ranges.ends.at(copy).get()};
    const MissingSchemas missing = co_await search_partition(flow, catalog, highest, copy, range);
    if (missing.records == 0) co_return;
    found.push_back(fmt::format(
        "{} of the records at offsets {}-{} of {} cannot be decoded, since {} lacks the schema id {}",
        missing.records, missing.first.value, missing.last.value, to_string(copy), target.alias(),
        fmt::join(missing.ids, ", ")));
  };
  constexpr std::size_t at_once = 8;
  co_await io::for_each_index(copies.size(), at_once, search);
  std::ranges::sort(found);
  co_return found;
}

}  // namespace twinlog::mirror
