#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "common/base/clock.h"
#include "common/io/stream.h"

namespace twinlog::io {

// A directory of Unix sockets that only its owner may enter. Its path may be longer than a socket's can be.
class SocketDirectory {
 public:
  using Serve = std::function<Task<>(std::unique_ptr<Stream>)>;

  // Makes the directory if it is missing. Throws Error.
  explicit SocketDirectory(const std::filesystem::path& path);
  ~SocketDirectory();
  SocketDirectory(const SocketDirectory&) = delete;
  SocketDirectory& operator=(const SocketDirectory&) = delete;

  // Throws ErrorKind::connection.
  [[nodiscard]] Task<std::unique_ptr<Stream>> connect(std::string name) const;
  // Replaces the socket at once, or throws Error. The task runs `serve` for each connection.
  Task<> listen(const std::string& name, Serve serve) const;

 private:
  [[nodiscard]] std::string short_path(const std::string& name) const;

  int descriptor_;
};

// Takes over a connected Unix socket, on the current loop.
std::unique_ptr<Stream> adopt_socket(int descriptor);

// Passes bytes both ways until either stream ends or none has passed for `idle_timeout`, and then closes
// both.
Task<> splice(Stream& one, Stream& other, Duration idle_timeout);

}  // namespace twinlog::io
