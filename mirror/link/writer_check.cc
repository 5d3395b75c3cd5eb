#include "mirror/link/writer_check.h"

#include "common/client/committed_filter.h"
#include "common/client/errors.h"
#include "common/client/offsets.h"
#include "common/client/partition_io.h"
#include "common/io/loop.h"
#include "mirror/link/echo_filter.h"
#include "mirror/link/recovery.h"

namespace twinlog::mirror {
namespace {

constexpr std::size_t most_writer_fetches = 256;
constexpr std::size_t writer_fetches_at_once = 4;

Task<> read_neighbours(FlowContext& flow, const std::vector<WriterCheck*>& checks, Contact contact) {
  const auto echoes = [&](const WriterCheck* check) {
    return could_echo(flow, check->source, check->progress.position.target_topic);
  };
  co_await flow.neighbours.read_target();
  if (contact == Contact::both_sites && std::ranges::any_of(checks, echoes))
    co_await flow.neighbours.read_source();
}

Task<std::vector<SeenBatch>> read_headers(FlowContext& flow, WriterCheck& check, Contact contact) {
  constexpr std::int64_t bytes_for_an_offset = 1 << 10;
  constexpr std::int64_t most_bytes = 1 << 20;
  const LinkPosition& position = check.progress.position;
  const TopicPartition target{position.target_topic, check.source.partition};
  const client::FetchOptions size{.bytes = static_cast<std::int32_t>(std::min(
                                      (check.end - position.checked) * bytes_for_an_offset, most_bytes))};
  std::vector<SeenBatch> seen;
  try {
    const auto fetched = co_await client::fetch_once(flow.target_admin, target, on_wire(position.checked),
                                                     protocol::IsolationLevel::read_committed, size);
    client::CommittedFilter committed{fetched};
    records::BatchSplitter splitter{fetched.records.bytes};
    while (const auto batch = splitter.next()) {
      SeenBatch next{batch->header(), committed.delivers(*batch)};
      if (next.holds_records && contact == Contact::both_sites &&
          is_late_after_failback(check.progress, next.header)) {
        next.is_orphan = co_await has_lost_originals(flow, check.source, position,
                                                     position.failover_ranges.back().source, *batch);
      }
      seen.push_back(next);
    }
  } catch (const Error& failure) {
    if (failure.is(ErrorKind::unreachable)) throw;
    // Retention may have passed the offset since the log's start was listed.
    if (!client::is_retriable(failure) && failure.code() != protocol::ErrorCode::offset_out_of_range)
      check.failure = failure.what();
  }
  co_return seen;
}

}  // namespace

Task<bool> has_lost_originals(FlowContext& flow, const TopicPartition& source, const LinkPosition& position,
                              SourceOffset from, const records::Batch& late) {
  if (position.selection == Selection::unstable || !late.crc_matches()) co_return false;
  const Offset start = co_await client::list_offset(flow.source, source, protocol::earliest_timestamp);
  if (start > on_wire(from)) co_return false;
  const bool is_stamped = late.header().log_append_time;
  const LinkEnds link{source, {position.target_topic, source.partition}, is_stamped};
  const PartitionOffsets offsets{.source_cluster = position.source_cluster,
                                 .source_topic_id = position.source_topic_id,
                                 .source_start = from,
                                 .target_topic = position.target_topic,
                                 .target_topic_id = position.target_topic_id,
                                 .target_cluster = position.target_cluster};
  // A log loses its last records first.
  records::RecordReader copies{late, records::Unpacking::in_pieces};
  for (std::int32_t skipped = 1; skipped < late.header().record_count; ++skipped) copies.next();
  const bool is_there = co_await is_in_source(flow, link, offsets, *copies.next(), is_stamped);
  co_return !is_there;
}

Task<> check_writers(FlowContext& flow, std::vector<WriterCheck>& checks, Contact contact) {
  const auto is_done = [](const WriterCheck* check) {
    return check->progress.position.checked >= check->end;
  };
  std::vector<WriterCheck*> open;
  for (WriterCheck& check : checks) {
    LinkPosition& position = check.progress.position;
    position.checked = std::max(position.checked.known() ? position.checked : position.target, check.start);
    pass_mapped_offsets(check.progress, {}, check.end);
    if (!is_done(&check)) open.push_back(&check);
  }
  // Where others write all the time, their maps save reading their records.
  if (std::ranges::any_of(
          open, [](const WriterCheck* check) { return check->progress.position.has_other_writers(); })) {
    co_await read_neighbours(flow, open, contact);
    for (WriterCheck* check : open)
      pass_mapped_offsets(check->progress, flow.neighbours.of(check->source, check->progress.position),
                          check->end);
    std::erase_if(open, is_done);
  }
  open.resize(std::min(open.size(), most_writer_fetches));

  std::vector<std::vector<SeenBatch>> seen(open.size());
  bool has_unknown_writers = false;
  const auto read = [&](std::size_t index) -> Task<> {
    seen[index] = co_await read_headers(flow, *open[index], contact);
    for (const SeenBatch& batch : seen[index])
      has_unknown_writers |=
          batch.holds_records && open[index]->progress.wrote(batch.header) != Authorship::yes;
  };
  co_await io::for_each_index(open.size(), writer_fetches_at_once, read);
  // After the fetches, so that it knows every link that wrote one of those batches.
  if (has_unknown_writers) co_await read_neighbours(flow, open, contact);
  for (std::size_t index = 0; index < open.size(); ++index) {
    WriterCheck& check = *open[index];
    const SharedPartition shared = flow.neighbours.of(check.source, check.progress.position);
    if (shared.is_two_way) check.progress.position.foreign = {};
    const auto is_by_unknown_writer = [&](const SeenBatch& batch) {
      return batch.holds_records && check.progress.wrote(batch.header) != Authorship::yes &&
             !shared.is_anothers(batch.header, check.progress);
    };
    if (std::string reason =
            explain_unknown_writers(flow, check.source.topic, check.progress.position.target_topic);
        !reason.empty() && std::ranges::any_of(seen[index], is_by_unknown_writer)) {
      check.failure = std::move(reason);
      continue;
    }
    check_batches(check.progress, shared, seen[index], check.end);
    pass_mapped_offsets(check.progress, shared, check.end);
  }
}

std::string describe(const ForeignWrites& foreign, const TopicPartition& target, const FlowSettings& flow) {
  return fmt::format("{} on {} has {} that no link wrote, within offsets {}-{}; the last came from {}",
                     to_string(target), flow.target_alias,
                     foreign.count == 1 ? "1 record" : fmt::format("{} records", foreign.count),
                     foreign.first.value, foreign.last.value,
                     foreign.producer.known() ? fmt::format("producer {}", foreign.producer.value)
                                              : "a producer without an id");
}

}  // namespace twinlog::mirror
