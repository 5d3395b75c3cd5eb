#include "common/io/socket_directory.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>

#include "common/io/event.h"
#include "common/io/loop.h"
#include "common/io/socket_stream.h"

namespace twinlog::io {
namespace {

using Local = asio::local::stream_protocol;

std::unique_ptr<Stream> stream_over(Local::socket socket) {
  return std::make_unique<SocketStream<Local::socket>>(std::move(socket), Address{});
}

int open_private(const std::filesystem::path& path) {
  ::mkdir(path.c_str(), S_IRWXU);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-vararg)
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0 || ::fchmod(descriptor, S_IRWXU) != 0)
    throw Error("cannot use the directory {}: {}", path.string(), std::generic_category().message(errno));
  return descriptor;
}

Task<> accept_all(Local::acceptor acceptor, SocketDirectory::Serve serve) {
  constexpr Duration pause_after_failure{100};
  std::error_code error;
  Scope connections;
  while (true) {
    Local::socket socket{Loop::current().context()};
    acceptor.async_accept(resume_with(error, socket));
    co_await suspend;
    if (error) {
      co_await sleep_for(pause_after_failure);
    } else {
      connections.spawn(serve(stream_over(std::move(socket))));
    }
  }
}

struct Traffic {
  Instant last = steady_now();
  bool is_over = false;
  Event ended;
};

Task<> pass(Stream& from, Stream& to, Traffic& traffic) {
  const Bytes buffer = Bytes::uninitialized(std::size_t{32} << 10);
  try {
    while (true) {
      const std::size_t size = co_await from.read_some({buffer.data(), buffer.size()});
      traffic.last = steady_now();
      const Frame frame{buffer.slice(0, size)};
      co_await to.write(frame);
    }
  } catch (const Error&) {
    traffic.is_over = true;
    traffic.ended.notify();
  }
}

Task<> close_at_end(Stream& one, Stream& other, Traffic& traffic, Duration idle_timeout) {
  while (!traffic.is_over && steady_now() < traffic.last + idle_timeout)
    co_await traffic.ended.wait_until(traffic.last + idle_timeout);
  one.close();
  other.close();
}

}  // namespace

SocketDirectory::SocketDirectory(const std::filesystem::path& path) : descriptor_(open_private(path)) {}
SocketDirectory::~SocketDirectory() { ::close(descriptor_); }

std::string SocketDirectory::short_path(const std::string& name) const {
  return fmt::format("/proc/self/fd/{}/{}", descriptor_, name);
}

Task<std::unique_ptr<Stream>> SocketDirectory::connect(std::string name) const {
  std::error_code error;

  Local::socket socket{Loop::current().context()};
  const Local::endpoint endpoint{short_path(name)};
  socket.async_connect(endpoint, resume_with(error));
  co_await suspend;
  throw_if(error);
  co_return stream_over(std::move(socket));
}

Task<> SocketDirectory::listen(const std::string& name, Serve serve) const {
  ::unlinkat(descriptor_, name.c_str(), 0);
  try {
    return accept_all(Local::acceptor{Loop::current().context(), short_path(name)}, std::move(serve));
  } catch (const std::system_error& failure) {
    throw Error("cannot listen on the Unix socket {}: {}", name, failure.code().message());
  }
}

std::unique_ptr<Stream> adopt_socket(int descriptor) {
  return stream_over(Local::socket{Loop::current().context(), Local{}, descriptor});
}

Task<> splice(Stream& one, Stream& other, Duration idle_timeout) {
  Traffic traffic;
  std::vector<Task<>> parts;
  parts.push_back(pass(one, other, traffic));
  parts.push_back(pass(other, one, traffic));
  parts.push_back(close_at_end(one, other, traffic, idle_timeout));
  co_await all_of(std::move(parts));
}

}  // namespace twinlog::io
