#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/base/address.h"
#include "common/io/task.h"
#include "common/protocol/enums.h"
#include "common/protocol/error_code.h"
#include "common/protocol/field.h"

namespace twinlog::io {
class Stream;
}

namespace twinlog::engine {

using protocol::AclOperation;
using protocol::ErrorCode;
using protocol::ResourceType;

class SaslAuthenticator;
class Metadata;
struct Broker;

// Whom a listener is for. An API is served on the listeners that have any of its roles.
enum ListenerRole : std::uint8_t {
  clients = 1,
  brokers = 2,      // The listener that brokers use among themselves is for clients too.
  controllers = 4,  // And for brokers that call them.
};

// The other end of a connection.
struct Caller {
  std::string principal = "User:ANONYMOUS";
  std::string host;    // Its IP address.
  Address advertised;  // This node's address on the listener that it came through.
  std::string listener;
  unsigned roles = ListenerRole::clients;
  bool has_disconnected = false;  // While its request waits.
};

// Takes the connection over, once the response has been sent.
using ConnectionTakeover = std::function<Task<>(io::Stream&)>;

// One request under way. It outlives the handler's task.
// Authorize before looking anything up, so that an error does not reveal what exists.
struct RequestContext {
  Broker& broker;
  Metadata& metadata;
  const Caller& caller;
  SaslAuthenticator& authenticator;
  protocol::Version version = 0;
  std::string client_id;
  ConnectionTakeover* takeover = nullptr;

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
