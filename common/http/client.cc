#include "common/http/client.h"

#include <utility>

#include "common/http/response_parser.h"
#include "common/io/loop.h"
#include "common/io/tcp.h"

namespace twinlog::http {
namespace {

constexpr std::size_t read_size = 16 << 10;

Frame encode(const Request& request) {
  const Url url = parse_url(request.url);
  std::string text = fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n", request.method,
                                 url.target, url.host_header);
  if (request.method != "GET") text += fmt::format("Content-Length: {}\r\n", request.body.size());
  for (const auto& [name, value] : request.headers) {
    if (value.find_first_of("\r\n") != std::string::npos)
      throw Error(ErrorKind::malformed, "the value for the header {} holds a line break", name);
    text += fmt::format("{}: {}\r\n", name, value);
  }
  return {Bytes{text + "\r\n" + request.body}};
}

// `take` may be empty, and then the body stays in the parser.
Task<> converse(io::Stream& stream, const Request& request, ResponseParser& parser,
                std::function<void(std::string_view)> take) {
  const Frame frame = encode(request);
  co_await stream.write(frame);
  std::string buffer(read_size, '\0');
  while (!parser.is_complete()) {
    const std::size_t size = co_await stream.read_some(buffer);
    parser.add({buffer.data(), size});
    if (take && !parser.response().body.empty()) take(std::exchange(parser.response().body, {}));
  }
}

// `tls` is the same stream, if it needs a handshake.
Task<Response> exchange_within(std::shared_ptr<io::Stream> stream, security::TlsStream* tls,
                               const Request& request, Limits limits) {
  const Instant deadline = steady_now() + limits.response;
  const io::Loop::Timer timer = io::Loop::current().call_at(deadline, [&stream] { stream->close(); });
  ResponseParser parser{limits.body_size};
  const std::function<void(std::string_view)> keep_body;
  try {
    if (tls != nullptr) co_await tls->handshake();
    co_await converse(*stream, request, parser, keep_body);
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::connection)) throw;
    if (steady_now() >= deadline)
      throw Error(ErrorKind::connection, "no response within {} ms", limits.response.count());
    parser.end();
    if (!parser.is_complete()) throw;
  }
  co_return std::move(parser.response());
}

Task<> store_response(Task<Response> task, Response& response) { response = co_await std::move(task); }

}  // namespace

Client::Client(security::TlsSettings tls_settings, Limits limits)
    : settings_(std::move(tls_settings)), limits_(limits) {
  if (settings_.trust.given() || settings_.keys.given()) tls();
}

security::TlsContext& Client::tls() {
  std::call_once(opened_, [this] { tls_ = std::make_unique<security::TlsContext>(settings_); });
  return *tls_;
}

Task<Response> Client::send(Request request) {
  const Url url = parse_url(request.url);
  std::unique_ptr<io::Stream> stream = co_await io::connect(url.address, limits_.connect);
  security::TlsStream* secured = nullptr;
  if (url.is_https) {
    std::unique_ptr<security::TlsStream> wrapped = tls().wrap(std::move(stream), url.address.host);
    secured = wrapped.get();
    stream = std::move(wrapped);
  }
  const std::shared_ptr<io::Stream> shared = std::move(stream);
  co_return co_await exchange_within(shared, secured, request, limits_);
}

Response Client::send_and_wait(Request request) {
  Response response;
  io::run_to_end(store_response(send(std::move(request)), response));
  return response;
}

Task<Response> exchange(std::shared_ptr<io::Stream> stream, const Request& request, Limits limits) {
  return exchange_within(std::move(stream), nullptr, request, limits);
}

Task<> follow(io::Stream& stream, const Request& request, const std::function<void(std::string_view)>& take) {
  ResponseParser parser{read_size};
  co_await converse(stream, request, parser, take);
}

}  // namespace twinlog::http
