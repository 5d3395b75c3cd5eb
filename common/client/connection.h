#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "common/client/site_settings.h"
#include "common/io/event.h"
#include "common/io/frame_reader.h"
#include "common/io/scope.h"
#include "common/protocol/envelope.h"
#include "common/protocol/messages/api_versions.h"

namespace twinlog::login {
class Credentials;
}  // namespace twinlog::login

namespace twinlog::security {
class TlsStream;
}  // namespace twinlog::security

namespace twinlog::client {

struct CallOptions {
  Duration broker_wait{0};                      // How long the broker may hold the request on purpose.
  protocol::Version highest = protocol::never;  // For a request that is filled in for older versions only.
  // A size that the response is sure to have. In a deep pipeline, such responses are read several at a time.
  std::size_t min_response_size = 0;
};

// One connection to one broker, on one loop. Requests are pipelined, and completed in order.
// It closes when its last holder lets go. Any fault closes it for good, and fails every request in flight
// with ErrorKind::connection.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // Bounds the memory that a wrong address or a damaged frame can take.
  static constexpr std::size_t response_limit = std::size_t{1} << 30;

  // A request that is on its way. Pass it to receive().
  template <class Request>
  struct Ticket;

  // Connects, learns the broker's versions and logs in. If an address of the name is silent, its others
  // are tried. Throws Error with the cause.
  static Task<std::shared_ptr<Connection>> open(const SiteSettings& site, Address address);

  // Queues the request behind all earlier ones. Throws ErrorKind::kafka if the broker has no version of it in
  // common.
  template <class Request>
  Ticket<Request> send(const Request& request, CallOptions options = {});
  template <class Request>
  Task<typename Request::Response> receive(Ticket<Request> ticket) {
    return receive_on(shared_from_this(), std::move(ticket));
  }
  template <class Request>
  Task<typename Request::Response> call(const Request& request, CallOptions options = {}) {
    return receive(send(request, options));
  }

  // After a request that turns the connection into a bare stream: call expect_no_more() before sending it,
  // and take_stream() once it is completed. The broker must send nothing more until it is written to.
  void expect_no_more() { expects_more_ = false; }
  std::unique_ptr<io::Stream> take_stream();

  // The response waits, unread, for `admit(its size)`. That time does not count as silence.
  template <class Request>
  static void read_when_admitted(const Ticket<Request>& ticket, std::function<Task<>(std::size_t)> admit) {
    ticket.exchange->admit = std::move(admit);
  }
  // `report` is told since when the broker was silent, if that is why the connection closes.
  void on_timeout(std::function<void(const Address&, Instant since)> report) {
    on_timeout_ = std::move(report);
  }

  void close(std::string_view reason = "it is not needed any more");

  [[nodiscard]] bool is_open() const { return failure_.empty(); }
  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] bool is_idle() const { return in_flight_.empty(); }
  [[nodiscard]] Instant last_heard() const { return last_heard_; }
  // The shortest time that any response has taken, which comes close to the network's round trip.
  [[nodiscard]] Duration round_trip() const { return round_trip_; }
  // The highest version that both sides have.
  [[nodiscard]] std::optional<protocol::Version> version_of(const protocol::Api& api) const;
  [[nodiscard]] bool has_feature(std::string_view name) const;

 private:
  enum class Reading : std::uint8_t { size, held_back, body };

  struct Exchange {
    std::int32_t correlation_id = 0;
    Duration time_limit{};
    std::size_t min_response_size = 0;
    std::function<Task<>(std::size_t)> admit;
    Instant sent;
    std::optional<Bytes> response;
    io::Event ended;
  };

  Connection(const SiteSettings& site, Address address, std::unique_ptr<io::Stream> stream);

  // `number` is one of the addresses that `address` resolves to.
  static Task<std::shared_ptr<Connection>> open_at(const SiteSettings& site, Address address, Address number);
  Task<> learn_versions();
  [[nodiscard]] std::string explain_hang_up(std::string_view cause) const;
  protocol::RequestHeader next_header(const protocol::Api& api, protocol::Version highest);
  std::shared_ptr<Exchange> enqueue(std::int32_t correlation_id, Frame frame, const CallOptions& options);
  void transmit(std::shared_ptr<Exchange> exchange, Frame frame);
  Task<Bytes> response_to(std::shared_ptr<Exchange> exchange);
  void throttle(Duration time);
  void take_response(Bytes frame);
  [[nodiscard]] std::size_t bytes_worth_waking_for() const;

  // In login.cc.
  Task<> log_in();
  template <class Request>
  Task<typename Request::Response> call_during_login(const Request& request);
  Task<> log_in_again();

  template <class Request>
  static Task<typename Request::Response> receive_on(std::shared_ptr<Connection> self,
                                                     Ticket<Request> ticket);
  Task<> serve(security::TlsStream* tls);
  // Each runs until the connection closes.
  Task<> write_requests();
  Task<> read_responses();
  Task<> watch_time();

  std::string name_;
  std::string client_id_;
  Duration request_timeout_;
  Address address_;
  std::unique_ptr<io::Stream> stream_;
  io::FrameReader reader_;
  std::function<void(const Address&, Instant)> on_timeout_;
  protocol::ApiVersionsResponse offered_;
  bool served_ = false;  // The broker has responded to a request that needs a login, if it has logins.
  bool tls_refused_ = false;
  bool expects_more_ = true;

  const login::Credentials* credentials_;
  std::optional<security::Mechanism> mechanism_;
  Instant login_due_ = Instant::max();
  std::vector<std::pair<std::shared_ptr<Exchange>, Frame>> awaiting_login_;

  std::int32_t next_correlation_id_ = 0;
  Frame unsent_;
  std::deque<std::shared_ptr<Exchange>> in_flight_;
  Instant oldest_waits_since_;  // A request's time starts when those before it are completed.
  Instant last_heard_;
  Duration round_trip_ = Duration::max();
  Reading reading_ = Reading::size;
  Instant throttled_until_;
  std::string failure_;
  io::Event queued_;
  io::Event closed_;
  io::Scope tasks_;
};

template <class Request>
struct Connection::Ticket {
  std::shared_ptr<Exchange> exchange;
  protocol::Version version = 0;
};

template <class Request>
Connection::Ticket<Request> Connection::send(const Request& request, CallOptions options) {
  const protocol::RequestHeader header = next_header(Request::api, options.highest);
  return {enqueue(header.correlation_id, protocol::encode_request(request, header), options), header.version};
}

template <class Request>
Task<typename Request::Response> Connection::receive_on(std::shared_ptr<Connection> self,
                                                        Ticket<Request> ticket) {
  Bytes frame = co_await self->response_to(ticket.exchange);
  auto response = protocol::decode_response<Request>(std::move(frame), ticket.version);
  if constexpr (requires { response.throttle_time_ms; }) self->throttle(Duration{response.throttle_time_ms});
  co_return response;
}

}  // namespace twinlog::client
