#pragma once

#include <string>
#include <string_view>

#include <optional>
#include "common/io/task.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"
#include "common/protocol/field.h"
#include "common/server/session.h"

namespace twinlog::engine {

using protocol::AclOperation;
using protocol::ErrorCode;
using protocol::ResourceType;

class Metadata;
struct Broker;

// Whom a listener is for. An API is served on the listeners that have any of its roles.
enum ListenerRole : std::uint8_t {
  clients = 1,
  brokers = 2,      // The listener that brokers use among themselves is for clients too.
  controllers = 4,  // And for brokers that call them.
  all_listeners = clients | controllers,
};

// One request under way. It outlives the handler's task.
// Authorize before looking anything up, so that an error does not reveal what exists.
struct RequestContext {
  Broker& broker;
  Metadata& metadata;
  server::Session& session;
  unsigned roles = ListenerRole::clients;  // Of its listener.
  protocol::Version version = 0;
  std::string client_id;

  // Of records. A handler sets these for throttle().
  mutable std::optional<std::int64_t> bytes_produced;
  mutable std::optional<std::int64_t> bytes_fetched;

  // Counts the request against the client's quotas, and mutes the connection for the time that it returns.
  Duration throttle() const;
  // The largest fetch that the client's quota allows.
  [[nodiscard]] std::int64_t max_fetch_bytes() const;

  [[nodiscard]] bool may(AclOperation operation, ResourceType type, std::string_view name) const;
  [[nodiscard]] bool may_on_topic(AclOperation operation, std::string_view topic) const {
    return may(operation, ResourceType::topic, topic);
  }
  [[nodiscard]] bool may_on_group(AclOperation operation, std::string_view group) const {
    return may(operation, ResourceType::group, group);
  }
  [[nodiscard]] bool may_on_transaction(AclOperation operation, std::string_view transactional_id) const {
    return may(operation, ResourceType::transactional_id, transactional_id);
  }
  [[nodiscard]] bool may_on_cluster(AclOperation operation) const;
  [[nodiscard]] bool may_on_some_topic(AclOperation operation) const;
  // For the fields of that name: one bit for each operation that the caller may do.
  [[nodiscard]] std::int32_t authorized_operations(ResourceType type, std::string_view name) const;
};

}  // namespace twinlog::engine
