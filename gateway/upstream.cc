#include "gateway/upstream.h"

#include "common/client/connection.h"
#include "common/io/tcp.h"
#include "common/security/tls.h"

namespace twinlog::gateway {

Task<> Upstream::open(Address address, security::TlsContext* tls) {
  constexpr Duration connect_timeout{3000};
  stream_ = co_await io::connect(address, connect_timeout);
  if (tls != nullptr) {
    std::unique_ptr<security::TlsStream> secured = tls->wrap(std::move(stream_), address.host);
    security::TlsStream& handshaking = *secured;
    stream_ = std::move(secured);
    co_await handshaking.handshake();
  }
  reader_.emplace(*stream_);
}

Task<Bytes> Upstream::exchange(Frame request, bool has_response) {
  const auto turn = co_await turn_.lock();
  co_await stream_->write(request);
  request.clear();
  if (!has_response || !reader_) co_return Bytes{};
  co_return co_await reader_->read(client::Connection::response_limit);
}

void Upstream::close() {
  if (stream_) stream_->close();
}

}  // namespace twinlog::gateway
