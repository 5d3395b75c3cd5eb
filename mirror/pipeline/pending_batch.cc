#include "mirror/pipeline/pending_batch.h"

#include <algorithm>
#include <set>
#include <span>

#include "common/base/require.h"
#include "common/records/record_reader.h"

namespace twinlog::mirror {
namespace {

// Goes on while `visit` returns true.
void visit_records(const PendingBatch& pending, std::size_t unpacked_limit, const auto& visit) {
  records::RecordReader reader{pending.batch, unpacked_limit, records::Unpacking::in_pieces};
  for (const SourceSpan& span : pending.spans) {
    for (std::int64_t step = 0; step < span.count; ++step) {
      if (!visit(*reader.next(), span.first + step)) return;
    }
  }
  reader.next();  // Throws if the payload holds more.
}

bool joins(const PendingBatch& before, const PendingBatch& next, bool keeps_offsets, std::size_t tiny_bytes) {
  const SourceSpan& last = before.spans.back();
  return is_tiny(before.batch.header(), tiny_bytes) && is_tiny(next.batch.header(), tiny_bytes) &&
         before.batch.header().codec == next.batch.header().codec &&
         (!keeps_offsets || last.first + last.count == next.spans.front().first);
}

std::vector<PendingBatch> join(std::span<const PendingBatch> run, std::size_t limit) {
  const records::Codec codec = run.front().batch.header().codec;
  std::vector<PendingBatch> joined;
  PendingBatchBuilder builder{codec};
  for (const PendingBatch& pending : run) {
    // One that only looks tiny is refused, as a damaged one is.
    visit_records(pending, default_write_bytes, [&](const records::Record& record, SourceOffset source) {
      if (!builder.fits(record, limit))
        joined.push_back(std::exchange(builder, PendingBatchBuilder{codec}).finish());
      builder.add(record, source);
      return true;
    });
  }
  joined.push_back(std::move(builder).finish());
  const auto shares = std::make_shared<std::set<std::shared_ptr<const void>, std::owner_less<>>>();
  for (const PendingBatch& pending : run) shares->insert(pending.memory);
  for (PendingBatch& pending : joined) pending.memory = shares;
  return joined;
}

}  // namespace

std::vector<Run> PendingBatch::runs(TargetOffset target) const {
  std::vector<Run> placed;
  placed.reserve(spans.size());
  for (const SourceSpan& span : spans) {
    placed.push_back({span.first, target, span.count});
    target = target + span.count;
  }
  return placed;
}

std::size_t memory_of(const std::vector<PendingBatch>& pending_batches) {
  constexpr std::size_t overhead = sizeof(PendingBatch) + 64;
  std::size_t bytes = 0;
  for (const PendingBatch& pending : pending_batches) bytes += pending.batch.header().size + overhead;
  return bytes;
}

void PendingBatchBuilder::add(const records::Record& record, SourceOffset source) {
  batch_.add(record);
  if (spans_.empty() || spans_.back().first + spans_.back().count != source) spans_.push_back({source, 0});
  ++spans_.back().count;
}

PendingBatch PendingBatchBuilder::finish() && {
  require(!spans_.empty());
  return {batch_.finish(), std::move(spans_)};
}

bool PendingBatchBuilder::fits(const records::Record& record, std::size_t limit) const {
  constexpr std::size_t most_record_overhead = 36;  // Its attributes, and six varints.
  constexpr std::size_t most_header_overhead = 10;
  std::size_t size = most_record_overhead + record.key.value_or("").size() + record.value.value_or("").size();
  for (const records::Header& header : record.headers)
    size += most_header_overhead + header.key.size() + header.value.value_or("").size();
  return empty() || unpacked_size() + size <= limit;
}

SplitBatch split(const PendingBatch& pending) {
  require(pending.batch.header().record_count >= 2);
  // Parts may compress far worse than the whole did.
  const std::size_t most_bytes = (2 * pending.batch.header().size) + default_write_bytes;
  const records::Codec codec = pending.batch.header().codec;
  SplitBatch result;
  PendingBatchBuilder builder{codec};
  std::size_t bytes = 0;
  const auto finish_part = [&] {
    PendingBatch& part =
        result.parts.emplace_back(std::exchange(builder, PendingBatchBuilder{codec}).finish());
    part.memory = pending.memory;
    bytes += part.batch.header().size;
  };
  std::int32_t index = 0;
  visit_records(pending, records::default_unpacked_limit,
                [&](const records::Record& record, SourceOffset source) {
                  if (index++ == pending.count() / 2 || !builder.fits(record, default_write_bytes))
                    finish_part();
                  if (bytes > most_bytes) {
                    result.rest = source;
                    return false;
                  }
                  builder.add(record, source);
                  return true;
                });
  if (!builder.empty()) finish_part();
  return result;
}

bool is_tiny(const records::BatchHeader& header, std::size_t tiny_bytes) {
  if (header.codec == records::Codec::none) return header.size <= tiny_bytes;
  return header.size <= near_tiny_bytes && header.record_count == 1;
}

std::vector<PendingBatch> join_tiny(std::vector<PendingBatch> pending_batches, bool keeps_offsets,
                                    std::size_t limit, std::size_t tiny_bytes) {
  std::vector<PendingBatch> result;
  for (auto first = pending_batches.begin(); first != pending_batches.end();) {
    auto end = std::next(first);
    while (end != pending_batches.end() && joins(*std::prev(end), *end, keeps_offsets, tiny_bytes)) ++end;
    std::span<PendingBatch> run{std::exchange(first, end), end};
    std::vector<PendingBatch> joined;
    try {
      if (run.size() > 1) joined = join(run, std::min(limit, most_joined_bytes));
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::malformed)) throw;
      joined.clear();
    }
    std::ranges::move(joined.empty() ? run : std::span{joined}, std::back_inserter(result));
  }
  return result;
}

}  // namespace twinlog::mirror
