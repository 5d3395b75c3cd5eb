#pragma once

// What groups of all protocols keep about their members as a whole.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/protocol/error_code.h"
#include "common/protocol/messages/join_group.h"
#include "engine/groups/group_records.h"

namespace twinlog::engine {

// From this version of JoinGroup on, a new dynamic member is first sent back with its id.
inline constexpr protocol::Version first_join_version_given_an_id = 4;

// The member epochs that have a meaning of their own.
inline constexpr std::int32_t joining_epoch = 0;
inline constexpr std::int32_t leaving_epoch = -1;
inline constexpr std::int32_t away_epoch = -2;  // A static member that means to come back.

inline bool is_blank(const std::optional<std::string>& id) {
  return id && id->find_first_not_of(" \t\r\n") == std::string::npos;
}

// The request's protocols in its order of preference, each name once.
std::vector<OfferedProtocol> offered_protocols(const protocol::JoinGroupRequest& request);
// Empty if the protocol is not offered.
Bytes metadata_for(const std::vector<OfferedProtocol>& offers, const std::optional<std::string>& name);

// Which protocols all of a group's classic members offer.
class ProtocolTally {
 public:
  void add(const std::vector<OfferedProtocol>& offers);
  void remove(const std::vector<OfferedProtocol>& offers);

  // The first of `offers` that every member offers too, or null.
  [[nodiscard]] const OfferedProtocol* first_shared(const std::vector<OfferedProtocol>& offers) const;
  [[nodiscard]] std::size_t members() const { return members_; }

 private:
  std::map<std::string, std::size_t> supporters_;
  std::size_t members_ = 0;
};

// The member id that each static member has at present.
class StaticMembers {
 public:
  void add(const std::optional<std::string>& instance_id, const std::string& member_id);
  // Does nothing if another member has taken the instance over.
  void remove(const std::optional<std::string>& instance_id, const std::string& member_id);

  [[nodiscard]] std::optional<std::string> find(const std::optional<std::string>& instance_id) const;
  // `member_id` or, if it is empty, the instance's: operators name a static member by that alone.
  [[nodiscard]] std::string resolve(const std::optional<std::string>& instance_id,
                                    const std::string& member_id) const {
    return member_id.empty() ? find(instance_id).value_or("") : member_id;
  }
  // Refuses an instance that is unknown or belongs to another member. Dynamic members pass.
  [[nodiscard]] protocol::ErrorCode check(const std::optional<std::string>& instance_id,
                                          const std::string& member_id) const;

 private:
  std::map<std::string, std::string> member_ids_;
};

}  // namespace twinlog::engine
