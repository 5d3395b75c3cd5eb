#pragma once

#include "tests/simulation/group_checks.h"
#include "tests/simulation/site.h"

namespace twinlog::simulation {

// Reads the model's partitions straight from a broker's memory after each of its steps. So the model knows of
// a record before any client can, and no fault can hide one from it.
class Observer {
 public:
  Observer(Model& model, GroupChecks& groups) : model_(&model), groups_(&groups) {}

  void look_at(const Site& site, const Broker& broker);

 private:
  // Whose word the last reading was.
  struct Leader {
    const Broker* broker = nullptr;
    int starts = 0;
    LeaderEpoch epoch;

    friend bool operator==(const Leader&, const Leader&) = default;
  };
  struct LastReading {
    Uuid topic_id;
    Leader leader;
    std::int64_t size = 0;
    int data_losses = 0;
    std::map<const Broker*, std::int64_t> deposed_sizes;
  };

  void note_lost_partition(const LogName& name, const Log& log, const Broker& broker);

  Model* model_;
  GroupChecks* groups_;
  std::map<const Log*, LastReading> last_;
};

}  // namespace twinlog::simulation
