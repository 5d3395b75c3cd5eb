// In place of common/io/tcp.cc: connections go through the simulated network, where a name is its own
// address.

#include "common/io/tcp.h"

#include "tests/simulation/runtime/network.h"

namespace twinlog::io {

using simulation::network;

Task<std::vector<Address>> resolve(Address address) { co_return std::vector<Address>(1, address); }

Task<std::unique_ptr<Stream>> connect(Address address, Duration limit) {
  return network().connect(simulation::Process::current()->host(), std::move(address), limit);
}

struct Listener::State {
  Address address;
  simulation::Network::Backlog backlog;
  bool is_closed = false;
};

Listener::Listener(Loop& /*loop*/, const Address& address) : state_(std::make_unique<State>()) {
  state_->address = address;
  state_->backlog.host = &simulation::Process::current()->host();
  network().listen(address, state_->backlog);
}

Listener::~Listener() { close(); }

Task<std::unique_ptr<Stream>> Listener::accept() {
  auto& backlog = state_->backlog;
  while (backlog.streams.empty() && !state_->is_closed) co_await backlog.arrived.wait();
  if (state_->is_closed) throw Error(ErrorKind::connection, "the listener is closed");
  std::unique_ptr<Stream> stream = std::move(backlog.streams.front());
  backlog.streams.pop_front();
  co_return stream;
}

void Listener::close() {
  if (std::exchange(state_->is_closed, true)) return;
  network().stop_listening(state_->address);
  state_->backlog.arrived.notify();
}

std::uint16_t Listener::port() const { return state_->address.port; }

}  // namespace twinlog::io
