#include "tests/simulation/runtime/network.h"

#include "common/base/binary.h"
#include "common/base/require.h"
#include "common/io/tcp.h"
#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::simulation {
namespace {

constexpr Duration retransmission_interval{200};
constexpr std::size_t size_prefix = sizeof(std::uint32_t);

Network* the_network = nullptr;

}  // namespace

// One direction of a connection.
struct Network::Pipe {
  std::deque<std::pair<Instant, std::string>> in_flight;
  std::string received;
  bool has_ended = false;
  io::Event changed;
};

struct Network::Connection {
  Pipe& pipe(bool is_request) { return is_request ? requests : responses; }

  const Host* client = nullptr;
  const Host* server = nullptr;
  std::uint16_t port = 0;
  Instant made = steady_now();
  Pipe requests;
  Pipe responses;
  std::map<std::int32_t, protocol::RequestHeader> unanswered;
  bool is_reset = false;
};

class Network::End final : public io::Stream {
 public:
  End(std::shared_ptr<Connection> connection, bool is_client)
      : connection_(std::move(connection)), is_client_(is_client) {}
  ~End() override { close(); }
  End(const End&) = delete;
  End& operator=(const End&) = delete;

  Task<std::size_t> read_some(std::span<char> into) override {
    Pipe& pipe = connection_->pipe(!is_client_);
    co_await io::yield();
    while (pipe.received.empty() && !pipe.has_ended && !is_closed_) co_await pipe.changed.wait();
    if (is_closed_) throw Error(ErrorKind::connection, "the socket is closed");
    if (pipe.received.empty()) throw Error(ErrorKind::connection, "the peer closed the connection");
    const std::size_t size = pipe.received.copy(into.data(), into.size());
    pipe.received.erase(0, size);
    co_return size;
  }

  // Clients and brokers write whole frames.
  Task<> write(const Frame& frames) override {
    if (is_closed_) throw Error(ErrorKind::connection, "the socket is closed");
    const Bytes bytes = flatten(frames);
    for (std::size_t at = 0; at < bytes.size();) {
      const std::size_t size = size_prefix + load_big_endian<std::uint32_t>(bytes.data() + at);
      if (at + size > bytes.size()) throw std::logic_error("a part of a frame cannot be simulated");
      network().send(connection_, is_client_, bytes.slice(at + size_prefix, size - size_prefix));
      at += size;
    }
    co_return;
  }

  void close() override {
    if (std::exchange(is_closed_, true)) return;
    connection_->pipe(!is_client_).changed.notify();
    network().enqueue(connection_, is_client_, {}, {});
  }

  [[nodiscard]] Address peer() const override {
    return {(is_client_ ? connection_->server : connection_->client)->name, connection_->port};
  }

 private:
  std::shared_ptr<Connection> connection_;
  bool is_client_;
  bool is_closed_ = false;
};

Network& network() {
  require(the_network != nullptr);
  return *the_network;
}

Bytes flatten(const Frame& frame) {
  std::string bytes;
  for (const Chunk& chunk : frame) bytes += std::get<Bytes>(chunk).view();
  return Bytes{std::move(bytes)};
}

Network::Network(std::chrono::microseconds latency) : latency_(latency) { the_network = this; }
Network::~Network() { the_network = nullptr; }

std::shared_ptr<void> Network::block(const Host& one, const Host& other) {
  const auto place = blocked_.insert(std::minmax(one.name, other.name));
  return {this, [place](Network* self) { self->blocked_.erase(place); }};
}

std::shared_ptr<void> Network::add_tap(Tap tap) {
  const auto place = taps_.insert(taps_.end(), std::move(tap));
  return {this, [place](Network* self) { self->taps_.erase(place); }};
}

bool Network::is_blocked(const Host& one, const Host& other) const {
  if (one.is_off || other.is_off) return true;
  return !blocked_.empty() && blocked_.contains(std::minmax(one.name, other.name));
}

Instant Network::arrival() const { return steady_now() + dice().microseconds_up_to(latency_.count()); }

void Network::listen(const Address& address, Backlog& backlog) {
  hosts_[address.host] = backlog.host;
  if (!listeners_.emplace(address, &backlog).second) throw Error("cannot listen on {}", to_string(address));
}

Task<std::unique_ptr<io::Stream>> Network::connect(Host& from, Address to, Duration limit) {
  const Instant deadline = steady_now() + limit;
  io::Event never;
  co_await never.wait_until(arrival());
  while (hosts_.contains(to.host) && is_blocked(from, *hosts_.at(to.host))) {
    if (steady_now() >= deadline)
      throw Error(ErrorKind::not_connected, "no response within {} ms", limit.count());
    co_await never.wait_until(std::min(deadline, steady_now() + retransmission_interval));
  }
  const auto listener = listeners_.find(to);
  if (listener == listeners_.end()) throw Error(ErrorKind::not_connected, "Connection refused");
  const auto connection = std::make_shared<Connection>();
  connection->client = &from;
  connection->server = listener->second->host;
  connection->port = to.port;
  listener->second->streams.push_back(std::make_unique<End>(connection, false));
  listener->second->arrived.notify();
  co_return std::make_unique<End>(connection, true);
}

void Network::send(const std::shared_ptr<Connection>& connection, bool is_request, const Bytes& frame) {
  if (connection->is_reset) return;
  Trace& trace = scheduler().trace();
  trace.add_to_digest(frame.view());
  protocol::RequestHeader header;
  Message message{*connection->client, *connection->server, connection->made, is_request, header, frame};
  if (connection->port == client_port) {
    if (is_request) {
      header = protocol::peek_request_header(frame);
      connection->unanswered[header.correlation_id] = header;
    } else {
      header = connection->unanswered.extract(load_big_endian<std::int32_t>(frame.data())).mapped();
    }
    if (trace.is_verbose()) {
      trace.note_detail(fmt::format("{} {} {}: API {}, number {}, {} bytes, hash {:x}", message.client.name,
                                    is_request ? "->" : "<-", message.server.name, header.api_key,
                                    header.correlation_id, frame.size(),
                                    std::hash<std::string_view>{}(frame.view())));
    }
    for (const Tap& tap : taps_) tap(message);
  }
  if (message.resets_connection) {
    connection->is_reset = true;
    enqueue(connection, true, {}, {});
    enqueue(connection, false, {}, {});
    return;
  }
  std::string bytes(size_prefix, '\0');
  store_big_endian(bytes.data(), static_cast<std::uint32_t>(message.frame.size()));
  bytes += message.frame.view();
  enqueue(connection, is_request, std::move(bytes), message.delay);
}

void Network::enqueue(const std::shared_ptr<Connection>& connection, bool is_request, std::string bytes,
                      Duration delay) {
  Pipe& pipe = connection->pipe(is_request);
  pipe.in_flight.emplace_back(arrival() + delay, std::move(bytes));
  if (pipe.in_flight.size() == 1) deliver(connection, is_request);
}

void Network::deliver(const std::shared_ptr<Connection>& connection, bool is_request) {
  Pipe& pipe = connection->pipe(is_request);
  for (; !pipe.in_flight.empty(); pipe.in_flight.pop_front()) {
    auto& [due, bytes] = pipe.in_flight.front();
    if (due <= steady_now() && is_blocked(*connection->client, *connection->server))
      due = steady_now() + retransmission_interval;
    if (due > steady_now()) {
      scheduler().at(due, [this, connection, is_request] { deliver(connection, is_request); });
      return;
    }
    pipe.has_ended = pipe.has_ended || bytes.empty();
    if (!pipe.has_ended) pipe.received += bytes;
    pipe.changed.notify();
  }
}

}  // namespace twinlog::simulation
