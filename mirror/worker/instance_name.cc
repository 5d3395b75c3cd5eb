#include "mirror/worker/instance_name.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <functional>

namespace twinlog::mirror {

// The lock is an abstract socket address, which needs no directory and goes with the process. Nothing listens
// on it.
InstanceName::InstanceName(const std::string& purpose)
    : socket_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  constexpr int most_on_a_host = 256;
  utsname host{};
  ::uname(&host);
  for (int number = 0; number < most_on_a_host && text_.empty(); ++number) {
    sockaddr_un address{.sun_family = AF_UNIX};
    fmt::format_to(&address.sun_path[1], "twinlog/{:x}/{}", std::hash<std::string>{}(purpose), number);
    if (::bind(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
      text_ = fmt::format("twinlog-{}-{}", &host.nodename[0], number);
    }
  }
}

InstanceName::~InstanceName() { ::close(socket_); }

}  // namespace twinlog::mirror
