#include "mirror/link/last_transaction.h"

#include "common/client/errors.h"
#include "common/client/first_batches.h"
#include "common/client/partition_io.h"
#include "common/records/marker.h"

namespace twinlog::mirror {
namespace {

struct LastTransaction {
  CopiedLink* link = nullptr;
  Offset end;           // After its last record.
  ProducerId producer;  // Unknown if that record is in no transaction.
  bool is_aborted = false;
};

// By target partition. Only committed progress counts, since the rest has no marker yet.
std::map<TopicPartition, LastTransaction> last_transactions(const State& state,
                                                            std::vector<CopiedLink>& links) {
  std::map<TopicPartition, LastTransaction> found;
  for (CopiedLink& link : links) {
    const LinkProgress* stored = state.progress(link.ends.source);
    const Run last = link.progress.map.last().value_or(MapEntry{}).run;
    if (link.failure || stored == nullptr || last.count == 0 || stored->position.target < last.target_end() ||
        last.target_end() <= link.offsets.target_start || last.target_end() > link.offsets.target_end)
      continue;
    LastTransaction& entry = found[link.ends.target];
    if (entry.end < on_wire(last.target_end())) entry = {&link, on_wire(last.target_end())};
  }
  return found;
}

Task<TargetOffset> start_of_aborted(FlowContext& flow, const LastTransaction& last) {
  const client::FetchOptions one_batch{.bytes = 1};
  const auto fetched = co_await client::fetch_once(flow.target_admin, last.link->ends.target, last.end - 1,
                                                   protocol::IsolationLevel::read_committed, one_batch);
  if (fetched.aborted_transactions) {
    for (const auto& aborted : *fetched.aborted_transactions) {
      if (aborted.producer_id == last.producer && aborted.first_offset < last.end)
        co_return TargetOffset{aborted.first_offset.value};
    }
  }
  throw client::Setback("the target does not say yet where the aborted transaction before offset {} begins",
                        last.end.value);
}

}  // namespace

// A partition that cannot be read is passed over: find_divergence reads the same one, and reports that.
Task<> check_last_transactions(FlowContext& flow, std::vector<CopiedLink>& links) {
  std::map<TopicPartition, LastTransaction> lasts = last_transactions(flow.state(), links);
  std::map<TopicPartition, Offset> offsets;
  for (const auto& [target, last] : lasts) offsets[target] = last.end - 1;
  const client::BatchVisitor note_producer = [&](const TopicPartition& target, const records::Batch& batch) {
    const records::BatchHeader& header = batch.header();
    LastTransaction& last = lasts.at(target);
    if (header.transactional && !header.control && header.end_offset() == last.end)
      last.producer = header.producer.id;
  };
  co_await client::visit_first_batches(flow.target_admin, offsets, note_producer);

  offsets.clear();
  for (const auto& [target, last] : lasts) {
    if (!last.producer.known()) continue;
    if (last.end < on_wire(last.link->offsets.target_end)) {
      offsets[target] = last.end;
      continue;
    }
    last.link->failure = std::make_exception_ptr(
        client::Setback("it waits for the marker of producer {}'s transaction at the end of {}; if that "
                        "never comes, abort the "
                        "transaction with kafka-transactions.sh, and its records are copied again",
                        last.producer.value, to_string(target)));
  }
  const client::BatchVisitor note_marker = [&](const TopicPartition& target, const records::Batch& batch) {
    const std::optional<records::Marker> marker = records::read_marker(batch);
    LastTransaction& last = lasts.at(target);
    last.is_aborted = marker && marker->producer_id == last.producer && !marker->commit;
  };
  co_await client::visit_first_batches(flow.target_admin, offsets, note_marker);

  for (const auto& [target, last] : lasts) {
    if (!last.is_aborted) continue;
    try {
      const TargetOffset first = co_await start_of_aborted(flow, last);
      last.link->offsets.target_lost_from =
          std::min(first, last.link->offsets.target_lost_from.value_or(first));
    } catch (const Error&) {
      last.link->failure = std::current_exception();
    }
  }
}

}  // namespace twinlog::mirror
