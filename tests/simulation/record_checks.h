#pragma once

// Nothing is lost, repeated, reordered, changed or copied where it does not belong.

#include "tests/simulation/model.h"

namespace twinlog::simulation {

struct SeenRecord {
  RecordId id = 0;
  Offset offset;
  Content content;
  int rescues = 0;
  int replays = 0;
  LeaderEpoch epoch;
};

// What a partition's leader holds now.
struct Reading {
  Offset start;
  Offset stable_end;
  Offset high_watermark;
  bool is_whole = false;       // Otherwise it has only the records that follow the last reading.
  bool may_have_lost = false;  // A fault has destroyed data on the site since the last reading.
  std::vector<SeenRecord> records;
  std::set<RecordId> undecided;
};

std::string describe_arrival(const Model& model, const LogName& name, const SeenRecord& record);
// Brings the model up to date, and fails the simulation if that breaks a promise.
void take_reading(Model& model, const LogName& name, const Reading& reading);

}  // namespace twinlog::simulation
