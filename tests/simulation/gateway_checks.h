#pragma once

// What a gateway's clients have been told, and the promises to them.

#include "tests/simulation/model.h"

namespace twinlog::simulation {

class GatewayChecks {
 public:
  explicit GatewayChecks(const Model& model) : model_(&model) {}

  // Each fails the simulation if that offset has named another record.
  void note_acknowledged(const TopicPartition& partition, Offset offset, RecordId id);
  void note_read(const TopicPartition& partition, Offset offset, RecordId id, bool is_by_running_reader);

  // For when a new reader has read all. Says what it missed, or what the running one skipped.
  [[nodiscard]] std::string find_missed() const;

 private:
  struct Named {
    RecordId id = 0;
    bool is_acknowledged = false;
    bool is_read_by_running_reader = false;
    bool is_read_afresh = false;
  };

  Named& name(const TopicPartition& partition, Offset offset, RecordId id);
  [[nodiscard]] bool is_read_after_forced_failover(Offset first, RecordId id) const;

  const Model* model_;
  std::map<std::pair<TopicPartition, Offset>, Named> offsets_;
};

}  // namespace twinlog::simulation
