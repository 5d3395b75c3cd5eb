#pragma once

#include <memory>

#include "common/base/clock.h"
#include "common/io/stream.h"

namespace twinlog::io {

class Loop;

// The name's numeric addresses, of which there is at least one. Throws ErrorKind::not_connected.
Task<std::vector<Address>> resolve(Address address);
// Connects on the current loop. The name's addresses are tried in turn, and share `limit`. Throws
// ErrorKind::not_connected.
Task<std::unique_ptr<Stream>> connect(Address address, Duration limit);

class Listener {
 public:
  // Listens at once; port 0 takes a free one. Throws Error, naming the address and the cause.
  Listener(Loop& loop, const Address& address);
  ~Listener();

  // Throws ErrorKind::connection once closed, or when descriptors run out.
  Task<std::unique_ptr<Stream>> accept();
  void close();
  [[nodiscard]] std::uint16_t port() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlog::io
