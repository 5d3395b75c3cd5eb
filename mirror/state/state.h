#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/protocol/field.h"
#include "mirror/state/commands.h"
#include "mirror/state/gateways.h"
#include "mirror/state/reports.h"
#include "mirror/state/standby.h"
#include "mirror/state/switches.h"
#include "mirror/state/synced_topic.h"

namespace twinlog::mirror {

// The state topic of the flow from `source_alias`.
std::string state_topic(std::string_view source_alias);
// The alias in a state topic's name, if it is one.
std::optional<std::string> state_topic_alias(std::string_view topic);

// The offset that we committed for a group on the target. While a commit's outcome is unknown,
// the one before it is ours too.
struct OurCommit {
  TargetOffset offset;
  TargetOffset earlier;

  static void fields(auto& m, auto& field) { protocol::each(field, m.offset, m.earlier); }
  friend bool operator==(const OurCommit&, const OurCommit&) = default;
};

// What a flow's state topic holds, from all of its writers. Does no I/O.
class State {
 public:
  // A link's records, those of earlier generations and of workers that woke late included.
  struct LinkRecords {
    std::map<Generation, stored::Link> position;  // The highest counts.
    std::map<std::pair<std::int64_t, Generation>, Bytes> chunks;
  };

  // Takes the topic's committed records in order, and passes over those that are foreign, damaged or late.
  // Throws Error for a newer format.
  void apply(const records::Record& record);
  // For a batch of which no record can be read.
  void note_damage(Offset offset);

  // Each is by source partition. Null if there is none, and valid until the next apply().
  [[nodiscard]] const LinkProgress* progress(const TopicPartition& source) const;
  // That progress's position, for which no offset map is put together.
  [[nodiscard]] const LinkPosition* position(const TopicPartition& source) const;
  // Only if it is paused, or if the worker that holds the link has stored it, and so has checked it against
  // both sites.
  [[nodiscard]] const LinkProgress* current_progress(const TopicPartition& source) const;
  [[nodiscard]] const LinkRecords* records_of(const TopicPartition& source) const;
  [[nodiscard]] const Reset* last_reset(const TopicPartition& source) const;
  // The seed that is to replace this progress, which may be null. Null if there is none.
  [[nodiscard]] const LinkProgress* seed_beyond(const TopicPartition& source,
                                                const LinkProgress* progress) const;
  // All that have progress.
  [[nodiscard]] std::set<TopicPartition> links() const;
  [[nodiscard]] const Commands& commands() const { return commands_; }
  [[nodiscard]] const Reports& reports() const { return reports_; }
  [[nodiscard]] const Switches& switches() const { return switches_; }
  [[nodiscard]] const Standby& standby() const { return standby_; }
  [[nodiscard]] const Gateways& gateways() const { return gateways_; }
  // Of the failover that a link is promoted by. None if the link began too late for that.
  [[nodiscard]] std::optional<SwitchOffsets> switch_offsets(const TopicPartition& source) const;
  // Those whose progress names this target partition.
  [[nodiscard]] std::vector<TopicPartition> links_into(const TopicPartition& target) const;
  // When the link's progress was last written. no_timestamp if it never was.
  [[nodiscard]] Timestamp stored_at(const TopicPartition& source) const;
  // Whether a damaged record may have held newer progress.
  [[nodiscard]] bool may_be_outdated(const TopicPartition& source) const;

  // Of the records that were passed over, the last one of each kind that still stands. Unknown if there is
  // none.
  [[nodiscard]] Offset last_damaged() const;
  [[nodiscard]] Offset last_foreign() const { return last_foreign_; }
  [[nodiscard]] const std::set<Offset>& overwritten() const { return write_order_.overwritten(); }

  // The claim that holds. A slot that was never claimed has a free one.
  [[nodiscard]] const Claim& holder(Slot slot) const;
  // All that have not been removed, in the topic's order.
  [[nodiscard]] const std::vector<Claim>& claims(Slot slot) const {
    return claims_.at(static_cast<std::size_t>(slot.value));
  }

  [[nodiscard]] const std::string& source_cluster() const { return source_cluster_; }
  // By target partition.
  [[nodiscard]] OurCommit our_commit(const GroupPartition& name) const;
  [[nodiscard]] const std::map<GroupPartition, OurCommit>& our_commits() const { return our_commits_; }
  // The overrides that config sync made on a target topic.
  [[nodiscard]] std::set<std::string> our_configs(const std::string& topic) const;
  [[nodiscard]] SyncedTopic synced_topic(const std::string& topic) const;
  // The target topics that have either.
  [[nodiscard]] std::set<std::string> synced_topics() const;

 private:
  struct Link {
    LinkRecords records;
    mutable std::optional<LinkProgress> progress;  // Put together when it is asked for.
    Offset entry;                                  // Of its last progress.
    Timestamp stored_at = no_timestamp;
  };

  [[nodiscard]] const LinkProgress* stored_progress(const TopicPartition& source) const;
  void apply(const stored::Key& key, const records::Record& record, WriteVersion version);
  void apply_to_link(const stored::Key& key, const records::Record& record);
  void apply_claim(const stored::Key& key, std::optional<std::string_view> value);

  std::string source_cluster_;
  std::unordered_map<TopicPartition, Link> links_;
  Commands commands_;
  Reports reports_;
  Switches switches_;
  Standby standby_;
  Gateways gateways_;
  std::map<std::string, std::set<std::string>> source_topics_;  // By target topic; may name too many.
  std::array<std::vector<Claim>, slot_count> claims_;
  std::map<GroupPartition, OurCommit> our_commits_;
  std::map<std::string, std::vector<std::string>> our_configs_;
  std::map<std::string, SyncedTopic> synced_topics_;
  WriteOrder write_order_;
  std::map<std::string, Offset, std::less<>> damaged_;  // By key, which is empty for a whole batch.
  Offset last_foreign_;
};

}  // namespace twinlog::mirror
