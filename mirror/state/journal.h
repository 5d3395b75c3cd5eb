#pragma once

#include <unordered_map>

#include "common/client/partition_io.h"
#include "mirror/state/state.h"

namespace twinlog::mirror {

// One writer's changes to a flow's state. Reading shows them, and for all else what the topic holds.
// Does no I/O: it turns the changes into records, any leading part of which leaves the topic consistent.
class Journal {
 public:
  explicit Journal(const State& state) : state_(&state) {}
  [[nodiscard]] const State& stored() const { return *state_; }

  // From here on this writer alone counts for the slot.
  void open(Slot slot, Generation generation) { slots_[slot] = generation; }
  // Forgets the slot's changes, taken or not.
  void close(Slot slot);
  [[nodiscard]] const std::map<Slot, Generation>& slots() const { return slots_; }
  // Unknown unless the slot is open.
  [[nodiscard]] Generation generation(Slot slot) const {
    const auto found = slots_.find(slot);
    return found == slots_.end() ? Generation{} : found->second;
  }

  // Each is by source partition. Null if there is none.
  [[nodiscard]] const LinkProgress* progress(const TopicPartition& source) const;
  [[nodiscard]] const Reset* pending_reset(const TopicPartition& source) const;
  // Whether the progress is one that a command has left, and that no worker has started from.
  [[nodiscard]] bool has_new_seed(const TopicPartition& source) const;
  // Creates the progress if need be, and counts it as changed.
  LinkProgress& edit_progress(const TopicPartition& source);
  [[nodiscard]] bool has_changed_progress() const { return !changed_.empty(); }
  std::vector<client::Message> take_link_progress();
  // Goes back to the progress that the topic holds.
  void roll_back();

  // Notes are all else. They are never part of a transaction.
  void claim(Slot slot, const Claim& claim);
  // Removes the claims that the one which holds has beaten.
  void drop_beaten_claims(Slot slot);
  void set_source_cluster(const std::string& id);
  // For the records that `order` makes. They are written in the order of the calls, before other notes.
  void note(client::Message message) { in_order_.push_back(std::move(message)); }
  // Removes all that is stored of a link, for good. No worker may be copying it.
  void erase_link(const TopicPartition& source);
  // A command may have changed them.
  void forget_our_commits() { our_commits_.clear(); }
  [[nodiscard]] OurCommit our_commit(const GroupPartition& name) const;
  void set_our_commit(const GroupPartition& name, OurCommit commit);
  void erase_our_commit(const GroupPartition& name);
  [[nodiscard]] SyncedTopic synced_topic(const std::string& topic) const;
  void set_synced_topic(const std::string& topic, const SyncedTopic& synced);
  // Removes the list of overrides too.
  void erase_synced_topic(const std::string& topic);
  // Forgets a link whose records have been removed from the topic. Returns false if it still has any.
  bool forget_if_erased(const TopicPartition& source);
  std::vector<client::Message> take_notes();

 private:
  struct Link {
    LinkProgress progress;
    std::map<std::int64_t, Generation> chunks;  // Those in the topic, by number.
    std::vector<stored::Key> obsolete;          // Removed once the next progress is written.
    bool has_changed = false;
  };
  using Links = std::unordered_map<TopicPartition, Link>;

  [[nodiscard]] Link adopt(const TopicPartition& source) const;
  void write_link(const TopicPartition& source, Link& link, std::vector<client::Message>& messages);

  const State* state_;
  std::map<Slot, Generation> slots_;
  Links links_;
  std::vector<Links::pointer> changed_;

  std::map<GroupPartition, OurCommit> our_commits_;
  std::map<std::string, SyncedTopic> synced_topics_;
  std::map<std::string, std::optional<std::string>> values_;  // By record key.
  std::vector<client::Message> in_order_;
};

}  // namespace twinlog::mirror
