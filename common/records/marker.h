#pragma once

#include <optional>

#include "common/records/batch.h"

namespace twinlog::records {

// The end of a producer's transaction on one partition.
struct Marker {
  ProducerId producer_id;
  ProducerEpoch producer_epoch;
  bool commit = false;
  std::int32_t coordinator_epoch = 0;

  friend bool operator==(const Marker&, const Marker&) = default;
  static void fields(auto& m, auto& field) {
    field(m.producer_id);
    field(m.producer_epoch);
    field(m.commit);
    field(m.coordinator_epoch);
  }
};

Batch marker_batch(const Marker& marker, Timestamp now);
// Nothing unless the batch is a transaction marker. Throws ErrorKind::malformed if its record is damaged.
std::optional<Marker> read_marker(const Batch& batch);

}  // namespace twinlog::records
