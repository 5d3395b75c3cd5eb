#include "mirror/ops/drill/shadows.h"

#include <algorithm>

#include "common/client/partition_reader.h"
#include "mirror/ops/status/group_moves.h"
#include "mirror/pipeline/forwarder.h"
#include "mirror/sync/group_rules.h"
#include "mirror/sync/jobs.h"
#include "mirror/sync/topic_settings.h"

namespace twinlog::mirror {
namespace {

constexpr std::string_view shadow_check = "groups read the same next record";
constexpr std::size_t at_once = 16;
constexpr std::int32_t peek_bytes = 16 << 10;

std::string shadow_prefix_of(const FlowSettings& flow) {
  return fmt::format("{}{}.", drill_group_prefix, flow.source_alias);
}

struct NextRecord {
  Offset offset;
  std::string contents;
};

std::string contents_of(const records::Record& record) {
  std::string contents;
  const auto add = [&](std::optional<std::string_view> part) {
    contents += part ? fmt::format("{}:{}", part->size(), *part) : "-";
  };
  add(record.key);
  add(record.value);
  for (const auto& [key, value] : record.headers) {
    add(key);
    add(value);
  }
  return contents;
}

Task<NextRecord> next_record(client::PartitionReader reader, std::function<bool(records::Record&)> keeps) {
  NextRecord next;
  const std::function<bool(const records::Record&)> look = [&](records::Record record) {
    if (keeps(record)) next = {record.offset, contents_of(record)};
    return !next.offset.known();
  };
  co_await reader.visit_records(look);
  co_return next;
}

Task<bool> either_compacts(FlowContext& flow, const GroupMove& move) {
  const std::vector<std::string> original{move.source.topic};
  const std::vector<std::string> copy{move.target.topic};
  const auto source = co_await client::describe_configs(flow.source_admin, original);
  const auto target = co_await client::describe_configs(flow.target_admin, copy);
  co_return is_compacted(source.begin()->second.configs) || is_compacted(target.begin()->second.configs);
}

// What is wrong with the shadow's committed offset, if anything. Both sites are read only as far as the
// progress goes.
Task<std::string> examine(FlowContext& flow, const LinkSnapshot& link, const GroupMove& move, Offset shadow) {
  const LinkProgress& progress = *link.progress;
  const std::string subject = fmt::format("{} on {}", move.group, to_string(move.source));
  if (!move.exact && move.from > progress.position.source && move.from <= link.offsets.source_end)
    co_return subject + " has read records that are not copied";
  const bool is_as_wanted = shadow == on_wire(move.wanted);
  const auto holds_position = [&](const FailoverRange& failed_over) {
    return failed_over.source <= move.from && move.from < failed_over.source_end;
  };
  // There the sites hold different records for good reason.
  if (is_as_wanted && (move.from < link.offsets.source_start ||
                       std::ranges::any_of(progress.position.failover_ranges, holds_position)))
    co_return "";

  const RecordEditor editor = flow.topics.editor(move.source.topic);
  const client::PartitionReader source{flow.source,
                                       move.source,
                                       on_wire(move.from),
                                       on_wire(progress.position.source),
                                       {isolation_of(flow.settings), peek_bytes}};
  const client::PartitionReader target{
      flow.target_admin, move.target, shadow, on_wire(progress.position.target), {.bytes = peek_bytes}};
  const std::function<bool(records::Record&)> edited = [&](records::Record& record) {
    return editor.apply(record);
  };
  const std::function<bool(records::Record&)> any = [](records::Record&) { return true; };
  const NextRecord original = co_await next_record(source, edited);
  const NextRecord copy = co_await next_record(target, any);
  const bool is_in_place =
      original.offset.known()
          ? on_wire(progress.translate(SourceOffset{original.offset.value}).offset) == copy.offset
          : !copy.offset.known() && shadow <= on_wire(link.offsets.target_end);
  if (is_in_place && original.contents == copy.contents) co_return "";
  if (is_as_wanted && move.exact && !is_in_place) {
    const bool is_explained = co_await either_compacts(flow, move);
    if (is_explained) co_return "";
  }
  co_return fmt::format(
      "{} would go on from offset {} on {}, where {}", subject, shadow.value, flow.settings.target_alias,
      is_as_wanted ? "another record lies" : fmt::format("its next record is at {}", move.wanted.value));
}

Task<> commit_shadows(FlowContext& flow, const std::vector<GroupMove>& moves,
                      std::map<std::string, client::CommittedOffsets>& shadows) {
  for (const GroupMove& move : moves) shadows[move.group][move.target] = {on_wire(move.result())};
  std::vector<std::string> groups;
  for (const auto& [group, positions] : shadows) groups.push_back(group);
  const auto commit = [&](std::size_t index) -> Task<> {
    const std::string name = shadow_prefix_of(flow.settings) + groups[index];
    client::CommittedOffsets& positions = shadows.at(groups[index]);
    const auto refused = co_await client::commit_offsets(flow.target_groups, name, positions);
    if (!refused.empty())
      throw client::kafka_error(refused.begin()->second, fmt::format("committing for group {} on {}", name,
                                                                     flow.settings.target_alias));
    positions = co_await client::fetch_committed_offsets(flow.target_groups, name);
  };
  const Job all = [&] { return as_job(io::for_each_index(groups.size(), at_once, commit)); };
  co_await with_retries(all);
}

}  // namespace

Task<std::optional<Duration>> fail_shadows_over(FlowContext& flow, const Choice& choice, Duration timeout,
                                                DrillOutcome& outcome, Interruption is_interrupted) {
  const Instant began = steady_now();
  // The target first, so that a group which moves on meanwhile does not look as if it were ahead there.
  const SiteGroups on_target = co_await read_groups(flow.target_groups, choice.groups);
  const Checkpoints checkpoints = co_await read_checkpoints(flow, choice.groups);
  const SiteGroups on_source = co_await read_groups(flow.source_admin, choice.groups);

  FlowSnapshot snapshot;
  std::vector<GroupMove> moves;
  const MoveFacts facts{snapshot, flow.state(), flow.settings.groups, on_target};
  const std::function<Task<bool>()> has_drained = [&]() -> Task<bool> {
    snapshot = co_await take_snapshot(flow, data_topics(flow, choice.topics));
    moves = exact_moves(facts, on_source);
    const bool is_behind = std::ranges::any_of(moves, [&](const GroupMove& move) {
      const LinkSnapshot& link = *snapshot.find(move.source);
      return std::min(move.from, link.offsets.source_end) > link.progress->position.source &&
             !flow.topics.is_on_hold(move.source.topic);
    });
    if (is_behind) co_await io::sleep_for(drill_tick * 10);
    co_return !is_behind;
  };
  co_await poll_until(has_drained, timeout, is_interrupted);
  if (moves.empty()) {
    outcome.checks.push_back({std::string{shadow_check}, CheckResult::not_rehearsed,
                              "no group that the flow follows has a committed offset in a copied topic"});
    co_return std::chrono::ceil<Duration>(steady_now() - began);
  }
  std::map<std::string, client::CommittedOffsets> shadows;
  co_await commit_shadows(flow, moves, shadows);
  const Duration took = std::chrono::ceil<Duration>(steady_now() - began);

  std::vector<std::string> faults;
  const auto look = [&](std::size_t index) -> Task<> {
    const GroupMove& move = moves[index];
    const Offset shadow = shadows.at(move.group)[move.target].offset;
    std::string fault = co_await examine(flow, *snapshot.find(move.source), move, shadow);
    const StoredCheckpoint* checkpoint = find_in(checkpoints, {move.group, move.target});
    if (fault.empty() && move.exact && checkpoint != nullptr && checkpoint->downstream > move.wanted) {
      fault = fmt::format("the checkpoint of {} on {} would skip from offset {} to {}", move.group,
                          to_string(move.target), move.wanted.value, checkpoint->downstream.value);
    }
    if (!fault.empty()) faults.push_back(std::move(fault));
  };
  co_await io::for_each_index(moves.size(), at_once, look);
  std::ranges::sort(faults);
  outcome.check(std::string{shadow_check}, faults.empty(),
                faults.empty() ? fmt::format("{} of {}", report::count_of(std::ssize(moves), "position"),
                                             report::count_of(std::ssize(shadows), "group"))
                               : report::some_of(faults));
  co_return took;
}

Task<> remove_shadows(FlowContext& flow) {
  const client::GroupList list = co_await client::list_consumer_groups(flow.target_groups);
  throw_if_failed(list.failure);
  for (const std::string& group : list.groups) {
    if (group.starts_with(shadow_prefix_of(flow.settings)))
      co_await client::delete_group(flow.target_groups, group);
  }
}

}  // namespace twinlog::mirror
