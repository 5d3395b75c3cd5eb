#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "common/protocol/messages/join_group.h"
#include "common/protocol/messages/sync_group.h"
#include "engine/groups/group_records.h"
#include "engine/settings/broker_config.h"

namespace twinlog::engine {

inline constexpr Instant no_deadline = Instant::max();

// The cluster's topics, as far as groups care.
class TopicCatalog {
 public:
  struct Topic {
    Uuid id;
    std::int32_t partition_count = 0;
  };

  virtual ~TopicCatalog() = default;
  // Changes whenever a topic or an ACL does.
  [[nodiscard]] virtual std::int64_t version() const = 0;
  [[nodiscard]] virtual std::optional<Topic> find(const std::string& name) const = 0;
  [[nodiscard]] virtual std::optional<std::string> name_of(const Uuid& id) const = 0;
  // False for a topic that is merely unknown, as after the metadata was restored from a backup.
  [[nodiscard]] virtual bool was_deleted(const Uuid& id) const = 0;
  // Sorted.
  [[nodiscard]] virtual std::vector<std::string> names() const = 0;
};

// Who sent a request.
struct GroupClient {
  std::string id;
  std::string host;
  protocol::Version version = 0;
  std::function<bool(const std::string& topic)> may_describe;
};

// Who commits offsets. A tool that is no member has a negative generation and no ids.
struct Committer {
  std::string member_id;
  std::optional<std::string> instance_id;
  std::int32_t generation = -1;  // Or the member's epoch.
  protocol::Version version = 0;
  bool transactional = false;

  [[nodiscard]] bool anonymous() const { return generation < 0 && member_id.empty() && !instance_id; }
  // These two are for groups whose members have epochs.
  [[nodiscard]] bool needs_no_member(bool is_group_empty) const {
    return (generation < 0 && is_group_empty) || (anonymous() && transactional);
  }
  [[nodiscard]] bool knows_epochs() const { return transactional || version >= 9; }
};

// Names a JoinGroup or SyncGroup request, whose response may come from a later step.
enum class RequestId : std::uint64_t {};
using DeferredResponse = std::variant<protocol::JoinGroupResponse, protocol::SyncGroupResponse>;

// One step of the groups' state machines: all their inputs and outputs.
//
// The owner stores `changes` and then `proposals` as one batch, applies the proposals, and releases
// responses only once that batch is safe. If it cannot store the batch and there were changes, the state is
// ahead of the log, and must be thrown away and replayed.
struct Step {
  const GroupConfig* settings = nullptr;
  const TopicCatalog* topics = nullptr;
  Instant now;
  Timestamp wall;
  std::function<std::string()> unique_id;
  std::function<GroupConfig(const std::string& group)> settings_of;  // With the group's own on top.

  std::vector<GroupRecord> changes;    // Of membership: already applied.
  std::vector<GroupRecord> proposals;  // Offsets and deletions: not yet applied.
  std::vector<std::pair<RequestId, DeferredResponse>> responses;
  std::vector<std::string> notices;  // For the log.
  Instant wake = no_deadline;        // The earliest deadline set for the group at hand.

  // Returns the deadline, having asked for a tick at or before it.
  Instant wake_at(Instant deadline) {
    wake = std::min(wake, deadline);
    return deadline;
  }
  Instant wake_after(Duration time) { return wake_at(now + time); }

  void note_removal(const std::string& group, const std::string& member, std::string_view missed) {
    notices.push_back("group " + group + " removed member " + member + ", which missed " +
                      std::string{missed});
  }

  // For a member whose assignment has changed: one that must give something up has its rebalance timeout.
  void set_rebalance_end(auto& member, bool is_revoking) {
    member.rebalance_end =
        is_revoking ? wake_after(Duration{member.profile.rebalance_timeout_ms}) : no_deadline;
  }

  // The members that have missed a deadline. Asks for a tick at the others'.
  std::vector<std::string> find_overdue(const std::string& group, const auto& members) {
    std::vector<std::string> overdue;
    for (const auto& [id, member] : members) {
      const Instant deadline = std::min(member.session_end, member.rebalance_end);
      if (deadline <= now) {
        overdue.push_back(id);
        note_removal(group, id, deadline == member.session_end ? "its heartbeats" : "a rebalance");
      } else {
        wake_at(deadline);
      }
    }
    return overdue;
  }

  void refuse_join(RequestId request_id, protocol::ErrorCode error, std::string member_id) {
    responses.emplace_back(
        request_id, protocol::JoinGroupResponse{.error_code = error, .member_id = std::move(member_id)});
  }
  void refuse_sync(RequestId request_id, protocol::ErrorCode error) {
    responses.emplace_back(request_id, protocol::SyncGroupResponse{.error_code = error});
  }
};

}  // namespace twinlog::engine
