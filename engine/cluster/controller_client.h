#pragma once

#include "engine/cluster/controller_addresses.h"
#include "engine/cluster/messages.h"
#include "engine/cluster/node_client.h"

namespace twinlog::engine {

// Sends requests to the controllers, by node id. Belongs to one loop.
class ControllerClient {
 public:
  ControllerClient(ControllerAddressBook book, NodeClient peers)
      : book_(std::move(book)), peers_(std::move(peers)) {}

  [[nodiscard]] ControllerAddressBook& book() { return book_; }

  // Throws Error.
  template <class Request>
  Task<typename Request::Response> call(BrokerId id, const Request& request, Duration wait = {}) {
    const Address address = book_.address_of(id);
    try {
      co_return co_await peers_.call(address, request, wait);
    } catch (const Error&) {
      book_.note_failure(id, address);
      throw;
    }
  }

  // A stream to that controller's etcd member. Throws Error.
  Task<std::unique_ptr<io::Stream>> tunnel(TunnelRequest request);

 private:
  ControllerAddressBook book_;
  NodeClient peers_;
};

}  // namespace twinlog::engine
