#pragma once

#include "common/io/frame_reader.h"
#include "common/io/mutex.h"

namespace twinlog::security {
class TlsContext;
}

namespace twinlog::gateway {

// The connection to a broker that serves one client. It has that client's login, and no other.
// Failures throw ErrorKind::connection.
class Upstream {
 public:
  // `tls` may be null.
  Task<> open(Address address, security::TlsContext* tls);
  // Requests take turns, as they would on the broker. Returns nothing for one that gets no response.
  Task<Bytes> exchange(Frame request, bool has_response);
  void close();

 private:
  std::unique_ptr<io::Stream> stream_;
  std::optional<io::FrameReader> reader_;
  io::Mutex turn_;
};

}  // namespace twinlog::gateway
