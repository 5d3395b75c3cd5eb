#include "console/http_server.h"

#include <Poco/Net/HTTPRequestHandler.h>
#include <Poco/Net/HTTPRequestHandlerFactory.h>
#include <Poco/Net/HTTPServer.h>
#include <Poco/Net/HTTPServerRequest.h>
#include <Poco/Net/HTTPServerResponse.h>
#include <Poco/ThreadPool.h>

#include "common/base/error.h"
#include "console/metrics.h"

namespace twinlog::console {
namespace {

namespace net = Poco::Net;

constexpr int most_threads = 8;

class Handler final : public net::HTTPRequestHandler {
 public:
  explicit Handler(const mirror::StatusBoard& board) : board_(&board) {}

  void handleRequest(net::HTTPServerRequest& request, net::HTTPServerResponse& response) override {
    const std::string& uri = request.getURI();
    std::string body = "Only /metrics is served here.\n";
    if (uri.substr(0, uri.find('?')) == "/metrics") {
      body = render_metrics(board_->read(), wall_now());
    } else {
      response.setStatusAndReason(net::HTTPResponse::HTTP_NOT_FOUND);
    }
    response.setContentType("text/plain; version=0.0.4; charset=utf-8");
    response.setKeepAlive(false);
    response.sendBuffer(body.data(), body.size());
  }

 private:
  const mirror::StatusBoard* board_;
};

class Handlers final : public net::HTTPRequestHandlerFactory {
 public:
  explicit Handlers(const mirror::StatusBoard& board) : board_(&board) {}

  net::HTTPRequestHandler* createRequestHandler(const net::HTTPServerRequest& /*request*/) override {
    return std::make_unique<Handler>(*board_).release();
  }

 private:
  const mirror::StatusBoard* board_;
};

net::ServerSocket listen_at(const Address& address) {
  try {
    net::ServerSocket socket;
    // Poco would otherwise share the port with another process, and each would answer half of the requests.
    socket.bind({address.host.empty() ? "0.0.0.0" : address.host, address.port}, true, false);
    socket.listen();
    return socket;
  } catch (const Poco::Exception& failure) {
    throw Error("cannot listen at {}: {}; change http.listen", to_string(address), failure.displayText());
  }
}

}  // namespace

struct HttpServer::State {
  State(const Address& address, const mirror::StatusBoard& board)
      : server(Poco::makeShared<Handlers>(board), threads, listen_at(address),
               Poco::makeAuto<net::HTTPServerParams>()) {}

  Poco::ThreadPool threads{1, most_threads};
  net::HTTPServer server;
};

HttpServer::HttpServer(const Address& address, const mirror::StatusBoard& board)
    : state_(std::make_unique<State>(address, board)) {
  state_->server.start();
}

HttpServer::~HttpServer() {
  state_->server.stopAll(true);
  state_->threads.joinAll();
}

}  // namespace twinlog::console
