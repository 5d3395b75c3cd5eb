#pragma once

#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/common_structs.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct WriteTxnMarkersResponse {
  using Partition = PartitionError;
  using Topic = NameAndPartitions<Partition>;

  struct Marker {
    ProducerId producer_id;
    std::vector<Topic> topics;

    static void fields(auto& m, auto& field) { each(field, m.producer_id, m.topics); }
  };

  std::vector<Marker> markers;

  static void fields(auto& m, auto& field) { field(m.markers); }
};

struct WriteTxnMarkersRequest {
  static constexpr Api api{.key = 27, .name = "WriteTxnMarkers", .versions = {1, 1}, .flexible_since = 1};
  using Response = WriteTxnMarkersResponse;

  using Topic = NameAndIndexes;

  struct Marker {
    ProducerId producer_id;
    ProducerEpoch producer_epoch;
    bool transaction_result = false;
    std::vector<Topic> topics;
    std::int32_t coordinator_epoch = 0;

    static void fields(auto& m, auto& field) {
      each(field, m.producer_id, m.producer_epoch, m.transaction_result, m.topics, m.coordinator_epoch);
    }
  };

  std::vector<Marker> markers;

  static void fields(auto& m, auto& field) { field(m.markers); }
};

}  // namespace twinlog::protocol
