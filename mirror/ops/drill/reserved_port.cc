#include "mirror/ops/drill/reserved_port.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

#include "common/base/error.h"

namespace twinlog::mirror {

// It never listens. SO_REUSEADDR comes after the bind, so that no port is reserved twice.
ReservedPort::ReservedPort(std::uint16_t port)
    : descriptor_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int on = 1;
  if (::bind(descriptor_, any, size) != 0 || ::getsockname(descriptor_, any, &size) != 0 ||
      ::setsockopt(descriptor_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    const std::string cause = std::generic_category().message(errno);
    ::close(descriptor_);
    throw Error("cannot reserve a port on loopback: {}", cause);
  }
  port_ = ntohs(address.sin_port);
}

ReservedPort::~ReservedPort() { ::close(descriptor_); }

}  // namespace twinlog::mirror
