#include "console/http/server.h"

#include <Poco/Net/HTTPRequestHandler.h>
#include <Poco/Net/HTTPRequestHandlerFactory.h>
#include <Poco/Net/HTTPServer.h>
#include <Poco/Net/HTTPServerRequest.h>
#include <Poco/Net/HTTPServerResponse.h>
#include <Poco/Net/SecureServerSocket.h>
#include <Poco/ThreadPool.h>
#include <Poco/URI.h>

#include "common/base/json.h"
#include "common/config/values.h"
#include "common/security/tls.h"

namespace twinlog::console {
namespace {

namespace net = Poco::Net;

Fields members_of(net::HTTPServerRequest& request) {
  // A page of another site can post a form, but no JSON.
  if (!properties::lower_case(request.getContentType()).starts_with("application/json"))
    throw Rejection(Status::unsupported_type, "send a JSON object, with Content-Type: application/json");
  std::string body(HttpServer::largest_body + 1, '\0');
  if (request.hasContentLength() || request.getChunkedTransferEncoding())
    request.stream().read(body.data(), std::ssize(body));
  body.resize(static_cast<std::size_t>(request.stream().gcount()));
  if (body.size() > HttpServer::largest_body)
    throw Rejection(Status::too_large,
                    fmt::format("a body may have {} bytes at most", HttpServer::largest_body));
  const Json parsed = Json::parse(body.empty() ? "{}" : body);
  if (parsed.as<Json::Object>() == nullptr) throw Error("the body must be a JSON object");
  Fields members;
  for (const auto& [name, value] : parsed.members()) {
    if (value.as<Json::Object>() != nullptr || value.as<Json::Array>() != nullptr)
      throw Error("{} must be a string, a number or a boolean", name);
    if (!value.is_null()) members[name] = value.value_or(value.dump());
  }
  return members;
}

Request read(net::HTTPServerRequest& raw) {
  try {
    const Poco::URI address{raw.getURI()};
    Request request{
        .method = raw.getMethod(), .path = address.getPath(), .peer = raw.clientAddress().host().toString()};
    for (const auto& [name, value] : raw) request.headers[properties::lower_case(name)] = value;
    net::NameValueCollection cookies;
    raw.getCookies(cookies);
    request.cookies.insert(cookies.begin(), cookies.end());
    for (const auto& [name, value] : address.getQueryParameters()) request.parameters[name] = value;
    if (request.method == "POST") request.parameters.merge(members_of(raw));
    return request;
  } catch (const Poco::Exception& failure) {
    // Its message may quote the address, and so a password.
    throw Error("cannot read the request's address: {}", failure.name());
  }
}

Response response_to(const Error& failure, Status status, Fields headers = {}) {
  return {.body = Json{Json::Object{{"error", failure.what()}}}.dump() + '\n',
          .status = status,
          .headers = std::move(headers)};
}

class Exchange final : public net::HTTPRequestHandler {
 public:
  explicit Exchange(const HttpServer::Handler& handler) : handler_(&handler) {}

  void handleRequest(net::HTTPServerRequest& request, net::HTTPServerResponse& raw) override {
    const Response response = respond(request);
    raw.setStatusAndReason(static_cast<net::HTTPResponse::HTTPStatus>(response.status));
    raw.setContentType(response.content_type);
    raw.set("Cache-Control", "no-store");
    raw.set("Content-Security-Policy",
            "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'");
    raw.set("X-Content-Type-Options", "nosniff");
    raw.set("Cross-Origin-Resource-Policy", "same-origin");
    for (const auto& [name, value] : response.headers) raw.set(name, value);
    if (!response.write_body) return raw.sendBuffer(response.body.data(), response.body.size());
    // Chunks let a client tell a whole body from one that was cut short.
    raw.setChunkedTransferEncoding(request.getVersion() == net::HTTPMessage::HTTP_1_1);
    std::ostream& body = raw.send();
    if (request.getMethod() != "HEAD") response.write_body(body);
  }

 private:
  Response respond(net::HTTPServerRequest& request) const {
    try {
      return (*handler_)(read(request));
    } catch (const Rejection& rejection) {
      return response_to(rejection, rejection.status(), rejection.headers());
    } catch (const Error& failure) {
      return response_to(failure, Status::bad_request);
    }
  }

  const HttpServer::Handler* handler_;
};

class Exchanges final : public net::HTTPRequestHandlerFactory {
 public:
  explicit Exchanges(HttpServer::Handler handler) : handler_(std::move(handler)) {}

  net::HTTPRequestHandler* createRequestHandler(const net::HTTPServerRequest& /*request*/) override {
    return std::make_unique<Exchange>(handler_).release();
  }

 private:
  HttpServer::Handler handler_;
};

net::ServerSocket make_socket(const std::optional<security::TlsSettings>& tls) {
  if (!tls) return {};
  auto context = Poco::makeAuto<net::Context>(net::Context::TLS_SERVER_USE, "", net::Context::VERIFY_NONE, 9,
                                              false, "DEFAULT");
  security::TlsContext{*tls}.configure(context->sslContext());
  return net::SecureServerSocket{context};  // NOLINT(cppcoreguidelines-slicing): it is only a handle.
}

}  // namespace

struct HttpServer::State {
  net::ServerSocket socket;
  Poco::ThreadPool threads{1, most_threads};
  std::optional<net::HTTPServer> server;
};

HttpServer::HttpServer(const Address& address, const std::optional<security::TlsSettings>& tls)
    : state_(std::make_unique<State>()) {
  try {
    state_->socket = make_socket(tls);
    // Poco would otherwise share the port with another process, and each would serve half of the requests.
    state_->socket.bind({address.host.empty() ? "0.0.0.0" : address.host, address.port}, true, false);
    state_->socket.listen();
  } catch (const Poco::Exception& failure) {
    throw Error("cannot listen at {}: {}; change http.listen", to_string(address), failure.displayText());
  }
}

HttpServer::~HttpServer() {
  if (state_->server) state_->server->stopAll(true);
  state_->threads.joinAll();
}

void HttpServer::serve(Handler handler) {
  // A connection holds a thread, so none may idle.
  auto limits = Poco::makeAuto<net::HTTPServerParams>();
  limits->setKeepAlive(false);
  limits->setTimeout({5, 0});
  state_->server.emplace(Poco::makeShared<Exchanges>(std::move(handler)), state_->threads, state_->socket,
                         limits);
  state_->server->start();
}

bool HttpServer::is_loopback() const { return state_->socket.address().host().isLoopback(); }

}  // namespace twinlog::console
