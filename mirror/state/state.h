#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "mirror/state/orders.h"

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

// What a flow's state topic holds, from all of its writers. Does no I/O.
class State {
 public:
  // A link's records, those of earlier generations and of workers that woke late included.
  struct LinkRecords {
    std::map<Generation, stored::Link> progress;  // The highest counts.
    std::map<std::pair<std::int64_t, Generation>, Bytes> chunks;
  };

  // Takes the topic's committed records in order. Throws Error for a format that is newer or damaged.
  void apply(const records::Record& record);

  // Each is by source partition. Null if there is none, and valid until the next apply().
  [[nodiscard]] const Ledger* ledger(const TopicPartition& source) const;
  // Only if it is paused, or if the worker that holds the link has stored it, and so has checked it against
  // both sites.
  [[nodiscard]] const Ledger* current_ledger(const TopicPartition& source) const;
  [[nodiscard]] const LinkRecords* records_of(const TopicPartition& source) const;
  [[nodiscard]] const Reset* last_reset(const TopicPartition& source) const;
  // The seed that is to replace this ledger, which may be null. Null if there is none.
  [[nodiscard]] const Ledger* seed_beyond(const TopicPartition& source, const Ledger* ledger) const;
  // All that have a ledger.
  [[nodiscard]] std::set<TopicPartition> links() const;
  [[nodiscard]] const Orders& orders() const { return orders_; }

  // The claim that holds. A slot that was never claimed has a free one.
  [[nodiscard]] const Claim& holder(Slot slot) const;
  // All that have not been removed, in the topic's order.
  [[nodiscard]] const std::vector<Claim>& claims(Slot slot) const {
    return claims_.at(static_cast<std::size_t>(slot.value));
  }

  [[nodiscard]] const std::string& source_cluster() const { return source_cluster_; }
  [[nodiscard]] OurCommit our_commit(const GroupPartition& name) const;
  // The overrides that config sync made on a target topic.
  [[nodiscard]] std::set<std::string> our_configs(const std::string& topic) const;

 private:
  struct Link {
    LinkRecords records;
    mutable std::optional<Ledger> ledger;  // Put together when it is asked for.
  };

  [[nodiscard]] const Ledger* stored_ledger(const TopicPartition& source) const;
  void apply_to_link(const stored::Key& key, std::optional<std::string_view> value);
  void apply_claim(const stored::Key& key, std::optional<std::string_view> value);

  std::string source_cluster_;
  std::map<TopicPartition, Link> links_;
  Orders orders_;
  std::array<std::vector<Claim>, slot_count> claims_;
  std::map<GroupPartition, OurCommit> our_commits_;
  std::map<std::string, std::vector<std::string>> our_configs_;
};

}  // namespace twinlog::mirror
