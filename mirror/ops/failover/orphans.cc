#include "mirror/ops/failover/orphans.h"

#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "mirror/link/lost_commits.h"
#include "mirror/link/writer_check.h"

namespace twinlog::mirror {
namespace {

// The end of a cut-off worker's last write, if the source has lost its originals. `link` is the reverse link,
// which has left that write out, and `before` the progress of the flow's own.
Task<TargetOffset> find_late_orphan(FlowContext& out, const LinkSnapshot& link, const LinkProgress& before) {
  const LinkPosition& back = link.progress->position;
  if (back.last_left_out < link.offsets.source_start) co_return TargetOffset{};
  const Offset last = on_wire(back.last_left_out);
  client::PartitionReader reader{out.target_admin, link.ends.source, last, last + 1, {.bytes = 1}};
  const std::vector<records::Batch> batches = co_await reader.read();
  if (batches.empty() || before.wrote(batches.front().header()) != Authorship::yes) co_return TargetOffset{};
  const SourceOffset from{back.failover_ranges.back().target.value};
  const bool is_lost =
      co_await has_lost_originals(out, link.ends.target, before.position, from, batches.front());
  co_return is_lost ? TargetOffset{last.value + 1} : TargetOffset{};
}

}  // namespace

Task<OrphansEnds> find_orphans(FlowContext& out, const FlowSnapshot& returned,
                               std::vector<std::string>& warnings) {
  constexpr std::size_t fetches_at_once = 16;
  OrphansEnds found;
  const auto note = [&](const TopicPartition& source, TargetOffset end, const std::string& loss) {
    found[source] = end;
    warnings.push_back(fmt::format(
        "{} has lost {} of {}, so only {} has its records; `twinlog restore --topics {}` brings them back",
        out.settings.source_alias, loss, to_string(source), out.settings.target_alias, source.topic));
  };
  const auto look = [&](std::size_t index) -> Task<> {
    const LinkSnapshot& link = returned.links[index];
    const TopicPartition& source = link.ends.target;
    const LinkProgress* stored = out.state().progress(source);
    if (stored == nullptr || !link.progress || link.progress->position.failover_ranges.empty() ||
        stored->position.source_topic_id != link.offsets.target_topic_id)
      co_return;
    const LinkProgress before = *stored;
    const FailoverRange& failed_over = link.progress->position.failover_ranges.back();
    const TargetOffset end = std::min(failed_over.target, link.offsets.target_end);
    if (end > link.offsets.target_start && before.position.has_new_leader(link.offsets.target_leader_epoch)) {
      const auto first = co_await find_aborted_original(out, source, before, SourceOffset{end.value});
      if (first)
        note(source, TargetOffset{failed_over.source.value},
             fmt::format("the commit of a transaction at offset {}", first->value));
    }
    const TargetOffset late_end = co_await find_late_orphan(out, link, before);
    if (late_end.known()) note(source, late_end, "a cut-off worker's last batch");
  };
  co_await io::for_each_index(returned.links.size(), fetches_at_once, look);
  co_return found;
}

}  // namespace twinlog::mirror
