#pragma once

#include "tests/simulation/model.h"

namespace twinlog::simulation {

// No group is placed past a record that it has not read. A group has read a record once it has tried to
// commit a later offset than the record's, in any partition that holds it, unless with an earlier leader
// epoch.
class GroupChecks {
 public:
  // The model must outlive this.
  explicit GroupChecks(const Model& model) : model_(&model) {}

  // By the group itself.
  void note_read(const std::string& group, const LogName& log, Offset offset, LeaderEpoch epoch = {});
  struct Placement {
    Offset offset;
    Instant time;
    Instant looked;  // When its maker last asked for the group's offsets on that site.
    bool is_by_command = false;
  };
  // By a worker or a command. It counts whether or not the broker takes it.
  void check_placement(const std::string& group, const LogName& log, const Placement& placement);
  // After the log has changed: records may have come to lie before a placement.
  void check_again(const LogName& log);
  // Before the model forgets a partition that is deleted.
  void forget(const LogName& log);
  // Whether it is, on some source, before the first record that a link must copy.
  [[nodiscard]] bool is_before_first_owed(const std::string& group) const;
  // With switches a group may pass a record that is rescued, and then replayed. Describes one that it passed,
  // and that was not.
  [[nodiscard]] std::string find_skipped() const;

 private:
  [[nodiscard]] bool has_read_in(const std::string& group, const LogName& log, Instant looked) const;
  [[nodiscard]] bool may_pass(const std::string& group, const LogName& log, RecordId id,
                              Instant looked) const;
  [[nodiscard]] bool has_read(const std::string& group, const LogName& log, const Entry& entry) const;
  [[nodiscard]] bool has_read(const std::string& group, RecordId id) const;
  void check(const std::string& group, const LogName& log, Placement placement);

  const Model* model_;
  std::map<std::string, std::map<LogName, Offset>> read_to_;
  std::map<std::pair<std::string, LogName>, std::map<LeaderEpoch, Offset>> read_to_by_epoch_;
  std::map<std::pair<std::string, LogName>, Instant> first_read_;
  std::map<std::string, std::set<RecordId>> read_in_deleted_;
  std::map<LogName, std::map<std::string, Placement>> placements_;
  std::map<std::pair<RecordId, bool>, std::string> passed_;  // With whether that was on its own site.
};

}  // namespace twinlog::simulation
