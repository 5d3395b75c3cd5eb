#pragma once

#include <set>
#include <vector>

#include "common/protocol/messages/fetch.h"
#include "common/records/batch.h"

namespace twinlog::client {

// Tells which batches of one fetched partition hold records for the reader: not markers, not empty
// batches, and none from a transaction that the response lists as aborted.
class CommittedFilter {
 public:
  explicit CommittedFilter(const protocol::FetchResponse::Partition& fetched);

  // Call it for every batch, in order.
  bool delivers(const records::Batch& batch);

 private:
  std::vector<protocol::FetchResponse::AbortedTransaction> upcoming_;  // The earliest is last.
  std::set<ProducerId> aborting_;
};

}  // namespace twinlog::client
