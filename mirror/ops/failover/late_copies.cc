#include "mirror/ops/failover/late_copies.h"

#include "common/base/require.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/records/batch_builder.h"
#include "mirror/link/producer_choice.h"
#include "mirror/sync/jobs.h"

namespace twinlog::mirror {
namespace {

std::optional<records::ProducerStamp> fencing_producer(const FlowContext& out, const LinkSnapshot& link) {
  const LinkProgress* before = out.state().progress(link.ends.target);
  if (before == nullptr || before->position.target_topic_id != link.offsets.source_topic_id)
    return std::nullopt;
  return next_epoch(before->position.producer);
}

Task<Offset> end_of_copy(FlowContext& out, const LinkSnapshot& link) {
  return client::list_offset(out.target_admin, link.ends.source, protocol::latest_timestamp);
}

// Returns whether it has seen to the end. Markers and aborted records may come last, so it looks ever further
// back.
Task<bool> visit_last_records(FlowContext& out, const LinkSnapshot& link, const RecordVisitor& visit) {
  const Offset start = on_wire(link.offsets.source_start);
  Offset end = co_await end_of_copy(out, link);
  bool has_found = false;
  const RecordVisitor note = [&](const records::Record& record) {
    has_found = true;
    return visit(record);
  };
  for (std::int64_t offsets = 1; end > start && !has_found; offsets *= 2) {
    const Offset from = std::max(start, end - offsets);
    client::PartitionReader reader{out.target_admin, link.ends.source, from, std::exchange(end, from), {}};
    co_await reader.visit_records(note);
    if (reader.is_held_back()) co_return false;
  }
  co_return true;
}

Task<bool> write_fencing_batch(FlowContext& out, const LinkSnapshot& link, const records::Batch& batch) {
  try {
    co_await client::produce(out.target, link.ends.source, batch);
  } catch (const Error& failure) {
    // The partition has seen that epoch, or a higher one.
    if (failure.code() != protocol::ErrorCode::invalid_producer_epoch &&
        failure.code() != protocol::ErrorCode::out_of_order_sequence_number)
      throw;
  }
  co_return true;
}

}  // namespace

bool may_get_late_copy(const FlowContext& out, const LinkSnapshot& link) {
  const std::string& topic = link.ends.target.topic;
  const std::vector<FailoverRange>& ranges = link.progress->position.failover_ranges;
  const bool had_uncopied = !ranges.empty() && ranges.back().target < ranges.back().target_end;
  if (!had_uncopied || !out.topics.promotion(topic).forced || out.preserves(topic) ||
      !fencing_producer(out, link))
    return false;
  // Until a link has written under its epoch, the target takes an earlier worker's writes.
  const LinkPosition& before = out.state().progress(link.ends.target)->position;
  return !before.resolved ||
         (before.producer.epoch > ProducerEpoch{0} && before.producer.sequence == Sequence{0});
}

Task<> fence_out_late_copies(FlowContext& out, const LinkSnapshot& link, const RescueRanges* to_rescue) {
  require(may_get_late_copy(out, link));
  const records::BatchHeader header{.leader_epoch = records::written_by_mirror,
                                    .producer = fencing_producer(out, link).value()};
  std::optional<records::BatchBuilder> builder;
  const RecordVisitor keep = [&](const records::Record& record) {
    builder.emplace(header).add(record);
    return true;
  };
  const bool is_last = co_await visit_last_records(out, link, keep);
  if (!is_last)
    throw Error(ErrorKind::retriable,
                "an application has a transaction open in {} on {}; stop it, and run this again",
                to_string(link.ends.source), out.settings.target_alias);
  const RecordVisitor keep_first = std::not_fn(keep);
  if (!builder && to_rescue != nullptr) {
    const RecordSource uncopied = records_of(out, *to_rescue);
    co_await uncopied(Offset{0}, keep_first);
  }
  if (!builder) co_return;
  const records::Batch batch = builder->finish();
  const Job write = [&] { return write_fencing_batch(out, link, batch); };
  co_await with_retries(write);
}

Task<> find_late_copies(FlowContext& out, const LinkSnapshot& link, SourceOffset from, TableMerge& merge) {
  const std::vector<LinkProducer>& left_out = link.progress->position.left_out;
  const std::optional<records::ProducerStamp> fencing = fencing_producer(out, link);
  const Offset end = co_await end_of_copy(out, link);
  client::PartitionReader reader{out.target_admin, link.ends.source, on_wire(from), end, {}};
  while (!reader.is_done()) {
    const std::vector<records::Batch> batches = co_await reader.read();
    for (const records::Batch& batch : batches) {
      const records::BatchHeader& header = batch.header();
      if (header.producer == fencing && header.record_count == 1) continue;
      const bool is_late = std::ranges::any_of(left_out, [&](const LinkProducer& used) {
        return used.id.known() && used.id == header.producer.id && on_wire(used.first) <= header.base_offset;
      });
      records::RecordReader records{batch, records::Unpacking::in_pieces};
      while (const records::Record* record = records.next()) merge.seen_on_target(*record, is_late);
    }
  }
}

}  // namespace twinlog::mirror
