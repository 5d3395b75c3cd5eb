#pragma once

#include <map>

#include "common/client/connection.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {

// Sends requests to other nodes through one listener, with its security settings. Belongs to one loop.
class NodeClient {
 public:
  NodeClient(BrokerId self, std::string listener, security::ClientSecurity security);

  [[nodiscard]] const std::string& listener() const { return listener_; }
  // Throws Error if the broker is not registered with this listener.
  [[nodiscard]] Address address_of(BrokerId broker, const MetadataImage& image) const;
  // A connection of the caller's own. Throws Error.
  Task<std::shared_ptr<client::Connection>> connect(Address address);

  // No request waits behind another: each has a connection to itself. Throws Error.
  template <class Request>
  Task<typename Request::Response> call(Address address, const Request& request, Duration wait = {}) {
    const std::shared_ptr<client::Connection> connection = co_await borrow(std::move(address));
    const client::CallOptions options{wait};
    try {
      auto response = co_await connection->call(request, options);
      give_back(connection);
      co_return response;
    } catch (const Error&) {
      connection->close();
      throw;
    }
  }

 private:
  Task<std::shared_ptr<client::Connection>> borrow(Address address);
  void give_back(const std::shared_ptr<client::Connection>& connection);

  std::string listener_;
  client::SiteSettings site_;
  std::map<Address, std::vector<std::shared_ptr<client::Connection>>> idle_;
};

// Throws Error with the other node's message.
void throw_if_error(const ApiError& outcome, const Address& peer);

}  // namespace twinlog::engine
