#include "mirror/ops/status/target_contents.h"

#include "common/client/errors.h"
#include "common/client/offsets.h"
#include "common/io/loop.h"
#include "mirror/link/writer_check.h"
#include "mirror/ops/status/copy_risks.h"
#include "mirror/sync/topic_settings.h"

namespace twinlog::mirror {
namespace {

bool is_live_copy(const FlowContext& flow, const LinkSnapshot& link) {
  return link.progress && link.failure.empty() &&
         flow.topics.judge(link.ends.source.topic) == TopicVerdict::copied;
}

Contact contact_of(const FlowSnapshot& snapshot) {
  return snapshot.has_source ? Contact::both_sites : Contact::target_only;
}

std::optional<WriterCheck> writer_check_of(const FlowContext& flow, const LinkSnapshot& link) {
  if (!link.progress || !link.failure.empty()) return std::nullopt;
  const LinkPosition& position = link.progress->position;
  // What follows the progress of a link that is behind is most likely its own, and a worker will tell.
  const bool knows_its_batches = link.lag() == 0 || (position.resolved && !flow.settings.exactly_once);
  const TargetOffset end =
      knows_its_batches && is_live_copy(flow, link) ? link.offsets.target_end : position.target;
  if (position.foreign.count == 0 && end <= (position.checked.known() ? position.checked : position.target))
    return std::nullopt;
  return WriterCheck{link.ends.source, *link.progress, link.offsets.target_start, end};
}

// The source offset of the first record that the copy has kept, if the source has earlier ones that were
// copied.
std::optional<SourceOffset> first_kept(const LinkSnapshot& link) {
  const LinkProgress& progress = *link.progress;
  if (link.offsets.target_start == TargetOffset{0}) return std::nullopt;
  const auto first = progress.map.to_target(link.offsets.source_start);
  const bool is_trimmed = progress.map.first_chunk() > 0 && !progress.map.entry_at(link.offsets.source_start);
  if (!first || (!is_trimmed && (!first->exact || first->offset >= link.offsets.target_start)))
    return std::nullopt;
  return progress.map.to_source(link.offsets.target_start).value_or(progress.position.source);
}

}  // namespace

Task<> find_foreign_writes(FlowContext& flow, FlowSnapshot& snapshot) {
  std::vector<WriterCheck> checks;
  for (const LinkSnapshot& link : snapshot.links) {
    if (auto check = writer_check_of(flow, link)) checks.push_back(std::move(*check));
  }
  const auto checked = [&checks] {
    std::int64_t sum = 0;
    for (const WriterCheck& check : checks) sum += check.progress.position.checked.value;
    return sum;
  };
  for (std::optional<std::int64_t> before; std::exchange(before, checked()) != checked();)
    co_await check_writers(flow, checks, contact_of(snapshot));
  std::map<TopicPartition, ForeignWrites> found;
  for (const WriterCheck& check : checks) found[check.source] = check.progress.position.foreign;
  for (LinkSnapshot& link : snapshot.links) {
    if (found.contains(link.ends.source)) link.progress->position.foreign = found.at(link.ends.source);
  }
}

Task<> add_writers(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status) {
  std::vector<WriterCheck> checks;
  for (const LinkSnapshot& link : snapshot.links) {
    if (!is_live_copy(flow, link)) continue;
    if (auto check = writer_check_of(flow, link)) checks.push_back(std::move(*check));
  }
  co_await check_writers(flow, checks, contact_of(snapshot));
  std::vector<std::string> unread;
  for (const WriterCheck& check : checks) {
    const LinkPosition& position = check.progress.position;
    const TopicPartition target{position.target_topic, check.source.partition};
    if (!check.failure.empty()) unread.push_back(to_string(target));
    if (position.foreign.count == 0 || position.foreign.last < check.start) continue;
    const std::string detail = describe(position.foreign, target, flow.settings);
    if (flow.topics.is_routed(check.source.topic)) {
      status.risks.push_back({"stray writes", to_string(check.source), detail,
                              "stop that producer; the failback copies or rescues its records"});
      continue;
    }
    status.risks.push_back({"foreign writes", to_string(check.source), detail,
                            "stop that producer and deny it WRITE; `twinlog rescued --replay` writes its "
                            "records to the source; to be rid of them here, " +
                                recopy_cure(flow, target.topic)});
  }
  if (unread.empty()) co_return;
  status.risks.push_back({Risk::not_checked, report::some_of(unread),
                          "it has offsets that the link did not write, and they cannot be read",
                          "grant READ on the target's topics"});
}

Task<> add_open_transactions(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status) {
  // An exactly-once flow ends its own transactions well within this.
  constexpr Duration usual_transaction{2000};
  constexpr auto committed = protocol::IsolationLevel::read_committed;
  std::map<TopicPartition, TargetOffset> copied_to;
  std::vector<TopicPartition> copies;
  for (const LinkSnapshot& link : snapshot.links) {
    if (is_live_copy(flow, link) && link.on_target && !copied_to.contains(link.ends.target)) {
      copied_to[link.ends.target] = std::min(link.progress->position.target, link.offsets.target_end);
      copies.push_back(link.ends.target);
    }
  }
  const client::ListedOffsets before =
      co_await client::list_offsets(flow.target_admin, copies, protocol::latest_timestamp, committed);
  std::erase_if(copies, [&](const TopicPartition& copy) {
    return before.at(copy).get() >= on_wire(copied_to.at(copy));
  });
  if (copies.empty()) co_return;
  co_await io::sleep_for(usual_transaction);
  const client::ListedOffsets after =
      co_await client::list_offsets(flow.target_admin, copies, protocol::latest_timestamp, committed);
  for (const auto& [copy, stable_end] : after) {
    if (stable_end.get() != before.at(copy).get()) continue;
    status.risks.push_back({"open transaction", to_string(copy),
                            fmt::format("read_committed consumers on {} cannot read past offset {}",
                                        flow.settings.target_alias, stable_end.get().value),
                            "end that producer's transaction, or abort it with kafka-transactions.sh"});
  }
}

Task<> add_dropped_records(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status) {
  std::map<const LinkSnapshot*, SourceOffset> dropped;
  std::set<std::string> source_names;
  std::set<std::string> target_names;
  for (const LinkSnapshot& link : snapshot.links) {
    const std::optional<SourceOffset> kept = is_live_copy(flow, link) ? first_kept(link) : std::nullopt;
    if (!kept) continue;
    dropped[&link] = *kept;
    source_names.insert(link.ends.source.topic);
    target_names.insert(link.ends.target.topic);
  }
  if (dropped.empty()) co_return;
  const std::vector<std::string> sources{source_names.begin(), source_names.end()};
  const std::vector<std::string> targets{target_names.begin(), target_names.end()};
  const auto originals = co_await client::describe_configs(flow.source_admin, sources);
  const auto copies = co_await client::describe_configs(flow.target_admin, targets);

  // Segments end at other offsets on each site, so the source may still hold what its own retention has
  // expired.
  std::map<Timestamp, std::vector<TopicPartition>> by_expiry;
  const Timestamp now = wall_now();
  for (const auto& [link, kept] : dropped) {
    const client::DescribedConfigs& original = originals.at(link->ends.source.topic);
    const client::DescribedConfigs& copy = copies.at(link->ends.target.topic);
    for (const client::DescribedConfigs* described : {&original, &copy})
      client::throw_if_error(described->outcome.error,
                             "reading the settings of " + link->ends.source.topic + " and its copy");
    const bool is_by_size = number_in(original.configs, "retention.bytes") >= 0 &&
                            number_in(copy.configs, "retention.bytes") >= 0;
    if (is_by_size || retention_was_chosen(original.configs, copy.configs, link->ends.target.topic,
                                           flow.state(), flow.settings))
      continue;
    const std::int64_t retention = number_in(original.configs, "retention.ms").value_or(-1);
    const client::TopicConfig* policy = find_in(original.configs, "cleanup.policy");
    const bool expires =
        retention >= 0 && retention < epoch_ms(now) && (policy == nullptr || policy->value != "compact");
    by_expiry[expires ? now - Duration{retention} : protocol::earliest_timestamp].push_back(
        link->ends.source);
  }
  for (const auto& [expiry, partitions] : by_expiry) {
    const client::ListedOffsets unexpired =
        co_await client::list_offsets(flow.source_admin, partitions, expiry);
    for (const auto& [source, listed] : unexpired) {
      const LinkSnapshot* link = snapshot.find(source);
      const SourceOffset first{listed.get().value};
      if (!first.known() || first >= dropped.at(link)) continue;
      status.risks.push_back(
          {"target dropped records", to_string(source),
           fmt::format("{} holds offsets {}-{}, and {} has deleted their copies", flow.settings.source_alias,
                       first.value, dropped.at(link).value - 1, flow.settings.target_alias),
           "check the copy's retention, then " + recopy_cure(flow, link->ends.target.topic)});
    }
  }
}

}  // namespace twinlog::mirror
