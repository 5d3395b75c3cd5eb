#include "common/client/timeout_watch.h"

namespace twinlog::client {

void TimeoutWatch::add(const std::shared_ptr<Connection>& connection) {
  std::erase_if(connections_, [](const auto& known) { return known.expired(); });
  connections_.push_back(connection);
  connection->on_timeout([self = shared_from_this()](const Address& address, Instant since) {
    self->close_silent(address, since);
  });
}

void TimeoutWatch::set_late(const Address& address, bool is_late) {
  if (is_late) {
    late_.insert(address);
  } else {
    late_.erase(address);
  }
}

void TimeoutWatch::close_silent(const Address& address, Instant since) {
  // A response that was on its way when the silence began is no sign of life.
  constexpr Duration in_transit{1000};
  for (const auto& known : connections_) {
    const auto other = known.lock();
    // A request to another broker may only be slow, and has a timeout of its own.
    if (other && other->last_heard() < since + in_transit &&
        (other->is_idle() || other->address() == address)) {
      other->close("another connection to the site timed out");
    }
  }
}

}  // namespace twinlog::client
