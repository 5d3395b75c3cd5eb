#pragma once

#include "tests/simulation/model.h"

namespace twinlog::simulation {

// No group is placed past a record that it has not read. A group has read a record once it has tried to
// commit a later offset than the record's, in any partition that holds it.
class GroupChecks {
 public:
  // The model must outlive this.
  explicit GroupChecks(const Model& model) : model_(&model) {}

  // By the group itself.
  void note_read(const std::string& group, const LogName& log, Offset offset);
  // By a worker or a command. It counts whether or not the broker takes it.
  void check_placement(const std::string& group, const LogName& log, Offset offset, bool is_by_command);
  // After the log has changed: records may have come to lie before a placement.
  void check_again(const LogName& log);
  // Before the model forgets a partition that is deleted.
  void forget(const LogName& log);
  // With switches a group may pass a record that is rescued, and then replayed. Describes one that it passed,
  // and that was not.
  [[nodiscard]] std::string find_skipped() const;

 private:
  struct Placement {
    Offset offset;
    Instant time;
    bool is_by_command = false;
  };

  [[nodiscard]] bool may_pass(const std::string& group, const LogName& log, RecordId id) const;
  void check(const std::string& group, const LogName& log, Placement placement);

  const Model* model_;
  std::map<std::string, std::map<LogName, Offset>> read_to_;
  std::map<std::string, std::set<RecordId>> read_in_deleted_;
  std::map<LogName, std::map<std::string, Placement>> placements_;
  std::map<std::pair<RecordId, bool>, std::string> passed_;  // With whether that was on its own site.
};

}  // namespace twinlog::simulation
