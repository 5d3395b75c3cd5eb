#pragma once

#include <map>
#include <optional>

#include "mirror/state/format.h"
#include "mirror/state/rescue.h"
#include "mirror/state/step.h"

namespace twinlog::mirror {

// What a flow's state topic holds of its switches and its history. Does no I/O.
struct Switches {
  // Returns false for a kind that is not its own.
  bool apply(const stored::Key& key, const records::Record& record);

  // The one that counts.
  [[nodiscard]] const Step& step() const;
  // Null if there is none.
  [[nodiscard]] const TopicEra* last_era(const std::string& topic) const;
  // The same, of those in which the source was live.
  [[nodiscard]] const TopicEra* last_return(const std::string& topic) const;
  [[nodiscard]] bool is_fenced(Side side, const std::string& topic) const;

  std::vector<Step> steps;  // All that have not been removed, in the topic's order.
  NameFilter switched;      // The topics of the last step.
  std::map<PieceName, Bytes> pieces;
  std::map<PieceName, ReverseRecords> undelivered;
  std::map<std::pair<Timestamp, Incarnation>, Event> events;
  std::map<std::string, std::map<EraNumber, TopicEra>> eras;  // By source topic.
  std::map<FenceName, Fence> fences;
  std::map<RescueName, Rescue> rescues;
  std::map<GroupTopic, Side> groups_left;  // With the site that each is still on.
};

// The records that set each of those. Nothing removes the entry.
namespace state_record {

client::Message step(const Step& step);
client::Message no_step(const Step& step);
client::Message piece(const PieceName& name, const std::optional<Bytes>& piece);
client::Message undelivered(const PieceName& name, const std::optional<ReverseRecords>& records);
client::Message event(const Event& event);
client::Message no_event(const Event& event);
// With those that remove the topic's oldest eras.
Messages era(const Switches& switches, const std::string& topic, EraNumber number, const TopicEra& era);
client::Message fence(const FenceName& name, const Fence& fence);
client::Message rescue(const RescueName& name, const std::optional<Rescue>& rescue);
client::Message group_left(const GroupTopic& name, std::optional<Side> side);
// For a topic that is gone from both sites. Rescued records that wait for a decision stay.
Messages forget_topic(const Switches& switches, const std::string& topic, const std::string& copy);

}  // namespace state_record
}  // namespace twinlog::mirror
