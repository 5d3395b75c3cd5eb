#pragma once

#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/protocol/api.h"
#include "common/protocol/error_code.h"

namespace twinlog::protocol {

struct WriteTxnMarkersResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code{};

    static void fields(auto& m, auto& field) {
      field(m.partition_index);
      field(m.error_code);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    static void fields(auto& m, auto& field) {
      field(m.name);
      field(m.partitions);
    }
  };

  struct Marker {
    ProducerId producer_id;
    std::vector<Topic> topics;

    static void fields(auto& m, auto& field) {
      field(m.producer_id);
      field(m.topics);
    }
  };

  std::vector<Marker> markers;

  static void fields(auto& m, auto& field) { field(m.markers); }
};

struct WriteTxnMarkersRequest {
  static constexpr Api api{.key = 27, .name = "WriteTxnMarkers", .versions = {1, 1}, .flexible_since = 1};
  using Response = WriteTxnMarkersResponse;

  struct Topic {
    std::string name;
    std::vector<std::int32_t> partition_indexes;

    static void fields(auto& m, auto& field) {
      field(m.name);
      field(m.partition_indexes);
    }
  };

  struct Marker {
    ProducerId producer_id;
    ProducerEpoch producer_epoch;
    bool transaction_result = false;
    std::vector<Topic> topics;
    std::int32_t coordinator_epoch = 0;

    static void fields(auto& m, auto& field) {
      field(m.producer_id);
      field(m.producer_epoch);
      field(m.transaction_result);
      field(m.topics);
      field(m.coordinator_epoch);
    }
  };

  std::vector<Marker> markers;

  static void fields(auto& m, auto& field) { field(m.markers); }
};

}  // namespace twinlog::protocol
