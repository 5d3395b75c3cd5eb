#pragma once

#include <memory>

#include "common/base/address.h"
#include "mirror/sync/status_board.h"

namespace twinlog::console {

// Serves /metrics on threads of its own, until it is destroyed. It never waits on a site.
class HttpServer {
 public:
  // Throws Error if it cannot listen. REQUIRES: the board outlives this.
  HttpServer(const Address& address, const mirror::StatusBoard& board);
  ~HttpServer();
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlog::console
