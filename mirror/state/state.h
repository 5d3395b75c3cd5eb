#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/client/partition_io.h"
#include "mirror/state/ledger.h"

namespace twinlog::mirror {

// The state topic of the flow from `source_alias`.
std::string state_topic(std::string_view source_alias);
// The alias in a state topic's name, if it is one.
std::optional<std::string> state_topic_alias(std::string_view topic);

struct GroupPartition {
  std::string group;
  TopicPartition partition;  // As named on the target.

  friend auto operator<=>(const GroupPartition&, const GroupPartition&) = default;
};

// The position that we committed for a group on the target. While a commit's outcome is unknown,
// the one before it is ours too.
struct OurCommit {
  TargetOffset offset;
  TargetOffset earlier;

  static void fields(auto& m, auto& field) {
    field(m.offset);
    field(m.earlier);
  }
  friend bool operator==(const OurCommit&, const OurCommit&) = default;
};

// The operator's order to go on from another source offset.
struct Reset {
  SourceOffset to;
  std::string source_cluster;
  Uuid source_topic_id;
  Offset order;  // Where the order lies in the state topic; not stored.

  static void fields(auto& m, auto& field) {
    field(m.to);
    field(m.source_cluster);
    field(m.source_topic_id);
  }
};

// What a flow's state topic holds, as docs/state-format.md describes it. Does no I/O: it is built
// from the topic's records, and turns its changes into more of them.
class State {
 public:
  // Takes the topic's records in order. Throws Error for a format that is newer or damaged.
  void load(const records::Record& record);
  // Call once, at the topic's end.
  void finish_loading();
  // After loading, takes only what operators wrote. Returns whether this record was that.
  bool follow(const records::Record& record);

  // Each is by source partition. Null if there is none.
  [[nodiscard]] const Ledger* ledger(const TopicPartition& source) const;
  [[nodiscard]] const Reset* pending_reset(const TopicPartition& source) const;
  // Creates the ledger if need be, and counts it as changed.
  Ledger& edit_ledger(const TopicPartition& source);

  [[nodiscard]] const std::string& source_cluster() const { return source_cluster_; }
  void set_source_cluster(const std::string& id);

  [[nodiscard]] OurCommit our_commit(const GroupPartition& name) const;
  void set_our_commit(const GroupPartition& name, OurCommit commit);

  // The overrides that config sync made on a target topic.
  [[nodiscard]] std::set<std::string> our_configs(const std::string& topic) const;
  void set_our_configs(const std::string& topic, const std::set<std::string>& keys);

  // The records that bring the topic up to date. Any leading part of them leaves it consistent.
  std::vector<client::Message> take_changes();
  static client::Message reset_message(const TopicPartition& source, const Reset& reset);

 private:
  struct Link {
    Ledger ledger;
    std::int64_t stored_first_chunk = 0;
    std::int64_t stored_end_chunk = 0;
  };
  // A link's records until all are read, since its chunks may come before or after its progress.
  struct Loading {
    std::optional<std::string> progress;
    std::map<std::int64_t, std::string> chunks;
  };

  static void write_link(const TopicPartition& source, Link& link, std::vector<client::Message>& messages);

  std::string source_cluster_;
  std::map<TopicPartition, Link> links_;
  std::map<TopicPartition, Reset> resets_;
  std::map<GroupPartition, OurCommit> our_commits_;
  std::map<std::string, std::set<std::string>> our_configs_;
  std::map<TopicPartition, Loading> loading_;

  std::set<TopicPartition> changed_links_;
  std::map<std::string, std::optional<std::string>> changed_values_;  // By record key.
};

}  // namespace twinlog::mirror
