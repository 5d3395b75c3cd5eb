#include "common/client/connection.h"

#include <algorithm>

#include "common/base/retry.h"
#include "common/client/errors.h"
#include "common/client/first_to_open.h"
#include "common/io/loop.h"
#include "common/io/tcp.h"
#include "common/login/credentials.h"

namespace twinlog::client {

using protocol::ErrorCode;

constexpr std::size_t first_response_limit = 1 << 20;

namespace {

// The engine's links to its own nodes have no alias.
std::string name_of(const SiteSettings& site, const Address& address) {
  return site.alias.empty() ? to_string(address)
                            : fmt::format("site {} at {}", site.alias, to_string(address));
}

}  // namespace

Connection::Connection(const SiteSettings& site, Address address, std::unique_ptr<io::Stream> stream)
    : name_(name_of(site, address)),
      client_id_(site.client_id),
      request_timeout_(site.request_timeout),
      address_(std::move(address)),
      stream_(std::move(stream)),
      reader_(*stream_),
      credentials_(&login::Credentials::of(site.security)) {
  if (site.security.sasl) mechanism_ = site.security.sasl->mechanism;
}

Task<std::shared_ptr<Connection>> Connection::open(const SiteSettings& site, Address address) {
  constexpr Duration head_start{500};
  std::vector<Address> numbers;
  try {
    numbers = co_await io::resolve(address);
  } catch (const Error& failure) {
    throw Error(ErrorKind::not_connected, "{}: {}", name_of(site, address), failure.what());
  }
  const Opener open_one = [&](std::size_t index) { return open_at(site, address, numbers[index]); };
  // MSK rations new IAM connections, and refuses the others' logins.
  constexpr Duration longest_wait{4'000};
  constexpr Duration rationing_timeout{10'000};
  for (Retry retry{Duration{250}};;) {
    try {
      co_return co_await first_to_open(numbers.size(), head_start, open_one);
    } catch (const Error& failure) {
      const bool is_rationed =
          failure.is(ErrorKind::login) &&
          std::string_view{failure.what()}.find("Too many connects") != std::string_view::npos;
      if (!is_rationed) throw;
      if (retry.has_lasted(rationing_timeout, steady_now()))
        throw Error(ErrorKind::connection, "{}", failure.what());
    }
    co_await io::sleep_for(retry.failed(steady_now(), longest_wait));
  }
}

Task<std::shared_ptr<Connection>> Connection::open_at(const SiteSettings& site, Address address,
                                                      Address number) {
  std::unique_ptr<io::Stream> stream;
  security::TlsStream* tls = nullptr;
  try {
    stream = co_await io::connect(number, site.connect_timeout);
    if (security::TlsContext* context = login::Credentials::of(site.security).tls()) {
      auto secured = context->wrap(std::move(stream), address.host);
      tls = secured.get();
      stream = std::move(secured);
    }
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::connection)) throw;
    throw Error(ErrorKind::not_connected, "{}: {}", name_of(site, address), failure.what());
  }
  const std::shared_ptr<Connection> connection{new Connection{site, address, std::move(stream)}};
  connection->tasks_.spawn(connection->serve(tls));
  connection->tasks_.spawn(connection->watch_time());
  try {
    // A frozen broker still accepts connections, so its first response counts as part of connecting.
    connection->request_timeout_ = site.connect_timeout;
    co_await connection->learn_versions();
    if (connection->mechanism_) co_await connection->log_in();
    connection->request_timeout_ = site.request_timeout;
  } catch (const Error& failure) {
    connection->close(failure.what());
    if (connection->tls_refused_) throw Error("{}", failure.what());
    throw;
  }
  co_return connection;
}

Task<> Connection::learn_versions() {
  const protocol::ApiVersionsRequest request{.client_software_name = "twinlog",
                                             .client_software_version = "1"};
  // Version 3 is the first with features. A broker that lacks it refuses in the layout of version 0.
  for (const protocol::Version version : std::array<protocol::Version, 2>{3, 0}) {
    const protocol::RequestHeader header{protocol::api_versions_key, version, next_correlation_id_++,
                                         client_id_};
    const auto exchange = enqueue(header.correlation_id, protocol::encode_request(request, header), {});
    const Bytes frame = co_await response_to(exchange);
    BinaryReader start{frame.view()};
    start.take(sizeof header.correlation_id);
    if (ErrorCode{start.big_endian<std::int16_t>()} == ErrorCode::unsupported_version) continue;
    offered_ = protocol::decode_response<protocol::ApiVersionsRequest>(frame, version);
    throw_if_error(offered_.error_code, name_);
    co_return;
  }
  throw kafka_error(ErrorCode::unsupported_version, name_);
}

std::optional<protocol::Version> Connection::version_of(const protocol::Api& api) const {
  const auto offer =
      std::ranges::find(offered_.api_keys, api.key, &protocol::ApiVersionsResponse::ApiVersion::api_key);
  if (offer == offered_.api_keys.end()) return std::nullopt;
  const protocol::Version version = std::min(offer->max_version, api.versions.last);
  if (version < std::max(offer->min_version, api.versions.first)) return std::nullopt;
  return version;
}

bool Connection::has_feature(std::string_view name) const {
  return std::ranges::any_of(offered_.supported_features,
                             [&](const auto& feature) { return feature.name == name; });
}

protocol::RequestHeader Connection::next_header(const protocol::Api& api, protocol::Version highest) {
  protocol::Api usable = api;
  usable.versions.last = std::min(api.versions.last, highest);
  const auto version = version_of(usable);
  if (!version)
    throw kafka_error(ErrorCode::unsupported_version, fmt::format("{} does not offer {}", name_, api.name));
  next_correlation_id_ = (next_correlation_id_ % std::numeric_limits<std::int32_t>::max()) + 1;
  return {api.key, *version, next_correlation_id_ - 1, client_id_};
}

std::shared_ptr<Connection::Exchange> Connection::enqueue(std::int32_t correlation_id, Frame frame,
                                                          const CallOptions& options) {
  auto exchange = std::make_shared<Exchange>();
  if (!is_open()) return exchange;
  exchange->correlation_id = correlation_id;
  exchange->time_limit = request_timeout_ + options.broker_wait;
  // A response may then lie unread for a second, which a short limit would take for silence.
  if (request_timeout_ >= Duration{10'000}) exchange->min_response_size = options.min_response_size;
  if (steady_now() < login_due_) {
    transmit(exchange, std::move(frame));
  } else {
    if (awaiting_login_.empty()) tasks_.spawn(log_in_again());
    awaiting_login_.emplace_back(exchange, std::move(frame));
  }
  return exchange;
}

void Connection::transmit(std::shared_ptr<Exchange> exchange, Frame frame) {
  if (!is_open()) return;
  exchange->sent = steady_now();
  if (in_flight_.empty()) oldest_waits_since_ = exchange->sent;
  in_flight_.push_back(std::move(exchange));
  std::ranges::move(frame, std::back_inserter(unsent_));
  queued_.notify();
}

Task<Bytes> Connection::response_to(std::shared_ptr<Exchange> exchange) {
  while (!exchange->response && is_open()) co_await exchange->ended.wait();
  if (!exchange->response) throw Error(ErrorKind::connection, "{}: {}", name_, failure_);
  co_return std::move(*exchange->response);
}

void Connection::throttle(Duration time) {
  if (time > Duration{0}) throttled_until_ = std::max(throttled_until_, steady_now() + time);
}

void Connection::close(std::string_view reason) {
  if (!is_open()) return;
  failure_ = reason;
  stream_->close();
  unsent_.clear();
  for (const auto& exchange : std::exchange(in_flight_, {})) exchange->ended.notify();
  for (const auto& held : std::exchange(awaiting_login_, {})) held.first->ended.notify();
  queued_.notify();
  closed_.notify();
}

std::unique_ptr<io::Stream> Connection::take_stream() {
  if (!is_open()) throw Error(ErrorKind::connection, "{}: {}", name_, failure_);
  failure_ = "it has been handed over";
  queued_.notify();
  closed_.notify();
  return std::move(stream_);
}

// A broker that expects TLS or a login just hangs up on a client that brings none.
std::string Connection::explain_hang_up(std::string_view cause) const {
  if (served_) return std::string{cause};
  if (offered_.api_keys.empty() && credentials_->tls() == nullptr) {
    return fmt::format("{}; if it expects TLS, set security.protocol", cause);
  }
  if (!offered_.api_keys.empty() && !mechanism_) {
    return fmt::format("{}; if it expects a login, set security.protocol", cause);
  }
  return std::string{cause};
}

Task<> Connection::serve(security::TlsStream* tls) {
  try {
    if (tls != nullptr) co_await tls->handshake();
    tasks_.spawn(write_requests());
    tasks_.spawn(read_responses());
  } catch (const Error& failure) {
    tls_refused_ = failure.is(ErrorKind::tls);
    close(failure.what());
  }
}

Task<> Connection::write_requests() {
  try {
    while (is_open()) {
      if (unsent_.empty()) {
        co_await queued_.wait();
      } else if (steady_now() < throttled_until_) {
        co_await closed_.wait_until(throttled_until_);
      } else {
        const Frame frame = std::exchange(unsent_, {});
        co_await stream_->write(frame);
      }
    }
  } catch (const Error& failure) {
    close(failure.what());
  }
}

void Connection::take_response(Bytes frame) {
  served_ = !offered_.api_keys.empty();
  const auto correlation_id = BinaryReader{frame.view()}.big_endian<std::int32_t>();
  if (in_flight_.empty() || in_flight_.front()->correlation_id != correlation_id) {
    throw Error(ErrorKind::malformed, "it responded to a request that was not made");
  }
  Exchange& exchange = *in_flight_.front();
  oldest_waits_since_ = last_heard_ = steady_now();
  round_trip_ = std::min(round_trip_, std::chrono::floor<Duration>(last_heard_ - exchange.sent));
  exchange.response = std::move(frame);
  exchange.ended.notify();
  in_flight_.pop_front();
}

// Only a part of the pipeline, so that the broker has work until it is filled again.
std::size_t Connection::bytes_worth_waking_for() const {
  constexpr std::size_t most_responses = 32;
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < std::min(in_flight_.size() / 4, most_responses); ++index)
    bytes += in_flight_[index]->min_response_size;
  return bytes;
}

Task<> Connection::read_responses() {
  try {
    while (is_open()) {
      // The first response is small; a TLS alert or a web page would read as a huge size.
      const std::size_t size = co_await reader_.read_size(response_limit, bytes_worth_waking_for());
      if (offered_.api_keys.empty() && size > first_response_limit)
        throw Error(ErrorKind::malformed, "it does not respond as a broker");
      if (!is_idle() && in_flight_.front()->admit) {
        const auto admit = std::exchange(in_flight_.front()->admit, nullptr);
        reading_ = Reading::held_back;
        co_await admit(size);
      }
      reading_ = Reading::body;
      Bytes frame = co_await reader_.read_body(size);
      reading_ = Reading::size;
      take_response(std::move(frame));

      if (!expects_more_) break;
    }
  } catch (const Error& failure) {
    if (failure.is(ErrorKind::malformed))
      close(fmt::format("{}; check the address and security.protocol", failure.what()));
    tls_refused_ = failure.is(ErrorKind::tls);
    close(tls_refused_ ? failure.what() : explain_hang_up(failure.what()));
  }
}

Task<> Connection::watch_time() {
  constexpr Duration step{1000};
  Instant deadline = Instant::max();
  std::size_t body_bytes = 0;
  while (is_open()) {
    co_await closed_.wait_until(std::min(deadline, steady_now() + step));
    deadline = Instant::max();
    if (in_flight_.empty()) continue;
    // A large response on a slow line is not silence, so what has come of it is read now.
    stream_->expect(0);
    const std::size_t before = std::exchange(body_bytes, reader_.body_bytes_read());
    if (reading_ == Reading::held_back || (reading_ == Reading::body && body_bytes != before))
      oldest_waits_since_ = last_heard_ = steady_now();
    const Duration limit = in_flight_.front()->time_limit;
    deadline = std::max(oldest_waits_since_, throttled_until_) + limit;
    if (steady_now() < deadline) continue;
    close(fmt::format("no response within {} ms", limit.count()));
    if (on_timeout_) on_timeout_(address_, oldest_waits_since_);
  }
}

}  // namespace twinlog::client
