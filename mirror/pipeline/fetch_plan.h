#pragma once

#include <map>
#include <optional>

#include "common/protocol/messages/fetch.h"
#include "mirror/model/offsets.h"
#include "mirror/pipeline/memory_budget.h"

namespace twinlog::mirror {

// The whole batches in one partition's part of a response, by their headers.
struct FetchedExtent {
  SourceOffset first;
  SourceOffset end;
  std::int64_t batches = 0;
  std::size_t bytes = 0;

  // Nothing if there is no whole batch, or a damaged one.
  static std::optional<FetchedExtent> of(const Bytes& records);
};

// Where to aim one link's fetches so that many can be under way at once, and the order of their responses.
// Does no I/O.
//
// A fetch names an offset and a size, and only its response tells where it ends. So fetches are aimed by the
// batches seen lately, to overlap a little, and a gap between two responses gets a fetch of its own.
// In each call, `next` is the first offset that the link has not read.
class FetchPlan {
 public:
  struct Fetch {
    SourceOffset from;
    std::size_t max_bytes = 0;
    std::size_t expected_bytes = 0;
    bool is_first = false;  // Nothing can be taken without it.
  };
  struct Response {
    protocol::FetchResponse::Partition fetched;
    FetchedExtent extent;
    MemoryBudget::Share memory;
  };

  explicit FetchPlan(const FetchedExtent& sample) { learn(sample); }

  [[nodiscard]] double bytes_in(std::int64_t offsets) const {
    return static_cast<double>(offsets) * bytes_ / offsets_;
  }
  // The fetch that is most needed, of about `bytes`. None if too little is left before `end`. It drops the
  // responses behind a gap that would take many fetches.
  std::optional<Fetch> next_fetch(SourceOffset next, SourceOffset end, std::size_t bytes);
  void note_sent(SourceOffset from) { fetches_.try_emplace(from); }
  void note_response(SourceOffset from, Response response);
  // The response that holds `next`, once it has come.
  std::optional<Response> take(SourceOffset next);
  [[nodiscard]] bool empty() const { return fetches_.empty(); }
  void clear() { fetches_.clear(); }

 private:
  struct Stride {
    std::int64_t offsets = 0;
    std::size_t max_bytes = 0;
    std::size_t expected_bytes = 0;
  };

  void learn(const FetchedExtent& extent);
  [[nodiscard]] Stride stride(std::size_t bytes) const;

  std::map<SourceOffset, std::optional<Response>> fetches_;  // By the offset asked for.
  // Sums over the responses, in which older ones weigh less.
  double offsets_ = 0;
  double batches_ = 0;
  double bytes_ = 0;
};

}  // namespace twinlog::mirror
