#include "mirror/pipeline/fetch_plan.h"

#include <algorithm>

#include "common/records/batch.h"

namespace twinlog::mirror {

std::optional<FetchedExtent> FetchedExtent::of(const Bytes& records) {
  FetchedExtent extent;
  records::BatchSplitter splitter{records};
  try {
    while (const std::optional<records::Batch> batch = splitter.next()) {
      if (extent.batches++ == 0) extent.first = SourceOffset{batch->header().base_offset.value};
      extent.end = SourceOffset{batch->header().end_offset().value};
      extent.bytes += batch->header().size;
    }
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::malformed)) throw;
    return std::nullopt;
  }
  return extent.first.known() && extent.end > extent.first ? std::optional{extent} : std::nullopt;
}

void FetchPlan::learn(const FetchedExtent& extent) {
  constexpr double kept = 0.75;
  offsets_ = (offsets_ * kept) + static_cast<double>(extent.end - extent.first);
  batches_ = (batches_ * kept) + static_cast<double>(extent.batches);
  bytes_ = (bytes_ * kept) + static_cast<double>(extent.bytes);
}

// A response begins with the whole batch that holds the offset, and ends with a useless part of one. So a
// fetch has room for one batch more than it is to advance. Where that would waste much, it asks for one byte,
// and gets exactly one batch.
FetchPlan::Stride FetchPlan::stride(std::size_t bytes) const {
  constexpr double least_batches = 6;
  constexpr double margin = 0.97;
  const double batch_bytes = bytes_ / batches_;
  const double batches = static_cast<double>(bytes) / batch_bytes;
  const bool is_single = batches < least_batches;
  const double offsets = (is_single ? 1 : batches - 1) * margin * offsets_ / batches_;
  return {std::max<std::int64_t>(static_cast<std::int64_t>(offsets), 1), is_single ? 1 : bytes,
          is_single ? static_cast<std::size_t>(batch_bytes) : bytes};
}

std::optional<FetchPlan::Fetch> FetchPlan::next_fetch(SourceOffset next, SourceOffset end,
                                                      std::size_t bytes) {
  constexpr std::int64_t most_strides_in_a_gap = 4;
  const Stride step = stride(bytes);
  SourceOffset covered = next;
  std::optional<SourceOffset> awaited;  // The last fetch so far, if its response has not come.
  for (auto each = fetches_.begin(); each != fetches_.end(); ++each) {
    const auto& [from, response] = *each;
    if (!response) {
      awaited = from;
      continue;
    }
    const std::int64_t gap = awaited ? 0 : std::min(from, response->extent.first) - covered;
    if (gap > most_strides_in_a_gap * step.offsets) {
      fetches_.erase(each, fetches_.end());
      break;
    }
    if (gap > 0) {
      const std::size_t size = std::min(static_cast<std::size_t>(bytes_in(gap) * 1.1) + 1, step.max_bytes);
      return Fetch{covered, size, step.expected_bytes, each == fetches_.begin()};
    }
    covered = std::max(covered, response->extent.end);
    awaited.reset();
  }
  const SourceOffset from = awaited ? std::max(covered, *awaited + step.offsets) : covered;
  if (end - from <= step.offsets / 2) return std::nullopt;
  return Fetch{from, step.max_bytes, step.expected_bytes, fetches_.empty()};
}

void FetchPlan::note_response(SourceOffset from, Response response) {
  learn(response.extent);
  const auto sent = fetches_.find(from);
  if (sent != fetches_.end() && !sent->second) sent->second = std::move(response);
}

// A log may have no batch at the offset asked for, and the response then says so by beginning later.
std::optional<FetchPlan::Response> FetchPlan::take(SourceOffset next) {
  for (auto each = fetches_.begin(); each != fetches_.end();) {
    auto& [from, response] = *each;
    if (!response) {
      ++each;
    } else if (response->extent.end <= next) {
      each = fetches_.erase(each);
    } else if (std::min(from, response->extent.first) <= next) {
      return std::move(fetches_.extract(each).mapped());
    } else {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace twinlog::mirror
