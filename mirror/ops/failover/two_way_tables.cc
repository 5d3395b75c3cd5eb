#include "mirror/ops/failover/two_way_tables.h"

#include "common/client/partition_reader.h"
#include "mirror/pipeline/forwarder.h"

namespace twinlog::mirror {

Task<> repeat_overwritten_keys(TableRepeats& repeats, FlowContext& out, const LinkSnapshot& link) {
  const LinkPosition* stopped = out.state().position(link.ends.target);
  if (stopped == nullptr || stopped->source_topic_id != link.offsets.target_topic_id) co_return;
  // The keys that are not copied yet, each with the target's later record if that is its last.
  std::map<std::string, Offset, std::less<>> uncopied;
  const RecordVisitor note = [&](const records::Record& record) {
    if (!record.key) return true;
    if (!link.progress->map.original_of(TargetOffset{record.offset.value})) {
      uncopied[std::string{*record.key}] = {};
    } else if (const auto found = uncopied.find(*record.key); found != uncopied.end()) {
      found->second = record.offset;
    }
    return true;
  };
  client::PartitionReader reader{out.source,
                                 link.ends.target,
                                 on_wire(stopped->source),
                                 on_wire(link.offsets.target_end),
                                 {isolation_of(out.settings)}};
  co_await reader.visit_records(note);
  std::set<Offset> offsets;
  for (const auto& [key, later] : uncopied) {
    if (later.known()) offsets.insert(later);
  }
  co_await repeats.repeat(link, Side::source, std::move(offsets));
}

}  // namespace twinlog::mirror
