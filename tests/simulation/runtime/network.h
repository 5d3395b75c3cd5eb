#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>

#include "common/io/stream.h"
#include "common/protocol/envelope.h"
#include "tests/simulation/runtime/process.h"

namespace twinlog::simulation {

// Taps see what passes through this port, and not what nodes say to each other.
inline constexpr std::uint16_t client_port = 9092;

// A request or a response on its way. A tap may change the last three members.
struct Message {
  const Host& client;
  const Host& server;
  Instant connected;  // When its connection was made.
  bool is_request = false;
  const protocol::RequestHeader& header;  // The request's.
  Bytes frame;                            // Without its size.
  Duration delay{0};                      // All that follows it waits too.
  bool resets_connection = false;         // In place of arriving.

  template <class Request>
  [[nodiscard]] bool is() const {
    return header.api_key == Request::api.key;
  }
  [[nodiscard]] bool contains(std::string_view text) const {
    return frame.view().find(text) != std::string_view::npos;
  }
};

// Connections between hosts, as TCP gives them: bytes arrive in order, are held back for as long as the way
// is blocked, and still arrive after their sender has closed or died. There is one at a time.
class Network {
 public:
  using Tap = std::function<void(Message&)>;
  struct Connection;
  // Connections that wait to be accepted.
  struct Backlog {
    Host* host = nullptr;
    std::deque<std::unique_ptr<io::Stream>> streams;
    io::Event arrived;
  };

  // Each message takes up to this long.
  explicit Network(std::chrono::microseconds latency);
  ~Network();
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  // Both hold until the result is dropped.
  [[nodiscard]] std::shared_ptr<void> block(const Host& one, const Host& other);
  [[nodiscard]] std::shared_ptr<void> add_tap(Tap tap);

  // The rest is for io::connect() and io::Listener.
  Task<std::unique_ptr<io::Stream>> connect(Host& from, Address to, Duration limit);
  void listen(const Address& address, Backlog& backlog);
  void stop_listening(const Address& address) { listeners_.erase(address); }

  [[nodiscard]] bool is_blocked(const Host& one, const Host& other) const;

 private:
  class End;
  struct Pipe;
  using Way = std::pair<std::string, std::string>;

  [[nodiscard]] Instant arrival() const;
  void send(const std::shared_ptr<Connection>& connection, bool is_request, const Bytes& frame);
  // No bytes stand for the end of the stream.
  void enqueue(const std::shared_ptr<Connection>& connection, bool is_request, std::string bytes,
               Duration delay);
  void deliver(const std::shared_ptr<Connection>& connection, bool is_request);

  std::chrono::microseconds latency_;
  std::map<std::string, const Host*> hosts_;  // Those that have ever listened.
  std::map<Address, Backlog*> listeners_;
  std::multiset<Way> blocked_;
  std::list<Tap> taps_;
};

// REQUIRES: there is one.
Network& network();
// A frame's bytes in one piece, with its size in front.
Bytes flatten(const Frame& frame);

}  // namespace twinlog::simulation
