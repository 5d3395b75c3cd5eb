#include "common/server/connection.h"

#include "common/base/log.h"
#include "common/io/frame_reader.h"
#include "common/io/loop.h"
#include "common/protocol/messages/api_versions.h"
#include "common/server/watched_stream.h"

namespace twinlog::server {
namespace {

// A request that has waited this long is watched for its client disconnecting.
constexpr Duration disconnect_watch_delay{250};

Frame bare_frame(std::string_view message) {
  std::string bytes;
  append_big_endian(bytes, static_cast<std::int32_t>(message.size()));
  return {Bytes{bytes.append(message)}};
}

// Tells the client which versions of ApiVersions are served.
Frame refuse_api_versions(const protocol::Api& api, const protocol::RequestHeader& header) {
  const protocol::ApiVersionsResponse response{
      .error_code = protocol::ErrorCode::unsupported_version,
      .api_keys = {{api.key, api.versions.first, api.versions.last}}};
  return protocol::encode_response<protocol::ApiVersionsRequest>(
      response, {.version = 0, .correlation_id = header.correlation_id});
}

class Connection {
 public:
  Connection(std::unique_ptr<io::Stream> stream, const Endpoint& endpoint, ConnectionQuotas& quotas)
      : endpoint_(&endpoint),
        limits_(&quotas.limits()),
        session_{.host = stream->peer().host,
                 .advertised = endpoint.advertised,
                 .listener = endpoint.name,
                 .authenticator{endpoint.mechanisms, session_.principal, limits_->max_session_time}},
        handler_(endpoint.make_handler(session_)),
        entry_(quotas, session_.host, [this](std::string_view reason) { abort(reason); }),
        stream_(std::move(stream)) {
    session_.close = [this] { abort({}); };
  }

  Task<> run() {
    std::vector<Task<>> tasks;
    tasks.push_back(serve());
    tasks.push_back(watch_for_disconnect());
    co_await io::all_of(std::move(tasks));
  }

 private:
  Task<> serve() {
    co_await serve_requests();
    has_ended_ = true;
    if (stream_) stream_->close();
    request_began_.notify();
    ended_.notify();
  }

  // Nothing reads the socket while a request waits, so a client that has gone would keep it open.
  Task<> watch_for_disconnect() {
    while (!has_ended_ && !session_.has_disconnected) {
      if (current_request_ == 0) {
        co_await request_began_.wait();
        if (has_ended_) break;
      }
      const std::uint64_t request = current_request_;
      co_await ended_.wait_for(disconnect_watch_delay);
      if (has_ended_ || request == 0 || request != current_request_ || session_.expects_takeover) continue;
      const bool is_open = co_await watched_->read_ahead();
      session_.has_disconnected = !is_open;
    }
  }

  Task<> serve_requests() {
    try {
      if (endpoint_->security.tls) co_await start_tls();
      io::Stream& bare = *stream_;
      // Under a short limit, a slow sender would look idle while a large piece gathers.
      const bool has_short_timeout = limits_->max_idle > Duration{0} && limits_->max_idle < Duration{240'000};
      auto watched = std::make_unique<WatchedStream>(std::move(stream_), has_short_timeout,
                                                     [this](std::size_t bytes) { on_read(bytes); });
      watched_ = watched.get();
      stream_ = std::move(watched);
      io::FrameReader reader{*stream_};
      while (!session_.authenticator.failure()) {
        Bytes request = co_await read_request(reader);
        const Frame response = co_await handle_request(std::move(request));
        current_request_ = 0;
        if (session_.authenticator.failure()) co_await io::sleep_for(limits_->failed_authentication_delay);
        await_client();
        if (!response.empty()) co_await stream_->write(response);
        if (session_.muted_until != Instant{}) co_await stay_muted();
        if (!session_.takeover) continue;
        entry_.clear_deadline();
        co_await session_.takeover(bare);
        co_return;
      }
      report(*session_.authenticator.failure());
    } catch (const Error& end) {
      if (end.is(ErrorKind::connection)) {
        log::debug("a connection from {} ended: {}", session_.host, end.what());
      } else {
        report(end.what());
      }
    } catch (const std::exception& fault) {
      report(fault.what());
    }
  }

  // It counts as a request that waits, so that a client that goes is noticed.
  Task<> stay_muted() {
    const Instant end = std::exchange(session_.muted_until, {});
    entry_.clear_deadline();
    current_request_ = ++request_count_;
    request_began_.notify();
    while (steady_now() < end && !session_.has_disconnected)
      co_await ended_.wait_until(std::min<Instant>(end, steady_now() + disconnect_watch_delay));
    current_request_ = 0;
  }

  Task<> start_tls() {
    std::unique_ptr<security::TlsStream> wrapped = endpoint_->security.tls->wrap(std::move(stream_));
    security::TlsStream& tls = *wrapped;
    stream_ = std::move(wrapped);
    await_login();
    try {
      co_await tls.handshake();
    } catch (const Error& fault) {
      if (!fault.is(ErrorKind::connection)) throw;
      throw Error("{}", fault.what());
    }
    session_.server_name = tls.server_name();
    const std::optional<std::string> subject = tls.peer_subject();
    if (!subject || !endpoint_->mechanisms.empty()) co_return;
    const std::optional<std::string> user = endpoint_->security.principal_rules.user_of(*subject);
    if (!user) throw Error("no rule of ssl.principal.mapping.rules matches \"{}\"", *subject);
    session_.principal = "User:" + *user;
  }

  Task<Bytes> read_request(io::FrameReader& reader) {
    await_client();
    const bool trusted = session_.is_logged_in();
    const auto limit =
        static_cast<std::size_t>(trusted ? limits_->max_request_bytes : limits_->max_sasl_request_bytes);
    std::size_t size = 0;
    try {
      size = co_await reader.read_size(limit);
    } catch (const Error& fault) {
      if (!fault.is(ErrorKind::malformed)) throw;
      throw Error("{} ({}); a client that speaks TLS or HTTP to a plain listener looks the same",
                  fault.what(), trusted ? "socket.request.max.bytes" : "sasl.server.max.receive.size");
    }
    Bytes request = co_await reader.read_body(size);
    entry_.clear_partial();
    entry_.clear_deadline();
    co_return request;
  }

  Task<Frame> handle_request(Bytes request) {
    if (session_.authenticator.expects_bare_message()) {
      const auto step = session_.authenticator.step(request.view(), steady_now());
      co_return step.error_code == protocol::ErrorCode::none ? bare_frame(step.auth_bytes.view()) : Frame{};
    }
    const protocol::RequestHeader header = protocol::peek_request_header(request);
    const protocol::Api* api = handler_->find_api(header.api_key);
    if (api == nullptr)
      throw Error("it sent a request with the API key {}, which is not served on this listener",
                  header.api_key);
    if (!session_.authenticator.admits(header.api_key, steady_now()))
      throw Error("it sent {} without being logged in by SASL", api->name);
    if (!api->versions.contains(header.version)) {
      if (header.api_key == protocol::api_versions_key) co_return refuse_api_versions(*api, header);
      throw Error("it sent {} in version {}, and only {} to {} are served", api->name, header.version,
                  api->versions.first, api->versions.last);
    }
    current_request_ = ++request_count_;
    request_began_.notify();
    co_return co_await handler_->handle(std::move(request), header);
  }

  // Sending bytes does not add to a client's time to log in.
  void await_login() {
    if (!login_deadline_) login_deadline_ = steady_now() + limits_->authentication_timeout;
    entry_.set_deadline(*login_deadline_, "it did not log in within connections.max.authentication.ms");
  }

  // Starts the time that the client has to send or take bytes.
  void await_client() {
    if (!session_.is_logged_in()) return await_login();
    entry_.clear_deadline();
    login_deadline_.reset();
    if (limits_->max_idle > Duration{0}) entry_.set_deadline(steady_now() + limits_->max_idle, {});
  }

  void on_read(std::size_t bytes) {
    entry_.add_partial(bytes);
    await_client();
  }

  // An idle timeout has no reason, and is not logged.
  void abort(std::string_view reason) {
    if (!reason.empty()) report(reason);
    aborted_ = true;
    if (stream_) stream_->close();
  }

  // A client that retries the same mistake is reported once.
  void report(std::string_view reason) const {
    if (aborted_) return;
    log::trouble(
        "clients of " + to_string(endpoint_->advertised),
        fmt::format("closed a connection from {} to {}: {}", session_.host, endpoint_->name, reason));
  }

  const Endpoint* endpoint_;

  const ConnectionLimits* limits_;
  Session session_;
  std::unique_ptr<RequestHandler> handler_;
  std::optional<Instant> login_deadline_;
  bool aborted_ = false;
  bool has_ended_ = false;
  std::uint64_t request_count_ = 0;
  std::uint64_t current_request_ = 0;  // Its number, while one is being handled.
  io::Event request_began_;
  io::Event ended_;
  WatchedStream* watched_ = nullptr;

  ConnectionQuotas::Entry entry_;
  std::unique_ptr<io::Stream> stream_;
};

}  // namespace

Task<> serve_connection(std::unique_ptr<io::Stream> stream, const Endpoint& endpoint,
                        ConnectionQuotas& quotas) {
  const std::string host = stream->peer().host;
  if (const std::string_view limit = quotas.limit_reached(host); !limit.empty()) {
    log::trouble(fmt::format("{} {}", limit, endpoint.name),
                 fmt::format("refusing connections to {}: {} has been reached", endpoint.name, limit));
    co_return;
  }
  Connection connection{std::move(stream), endpoint, quotas};
  co_await connection.run();
}

}  // namespace twinlog::server
