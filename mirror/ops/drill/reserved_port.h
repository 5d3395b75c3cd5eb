#pragma once

#include <cstdint>

#include "common/base/address.h"

namespace twinlog::mirror {

// A port on loopback that another process may listen on, and that the kernel meanwhile gives to no other
// socket. Without this, any outgoing connection could take it before that process has started.
class ReservedPort {
 public:
  // 0 takes a free one. Throws Error.
  explicit ReservedPort(std::uint16_t port = 0);
  ~ReservedPort();
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;

  [[nodiscard]] Address address() const { return {"127.0.0.1", port_}; }

 private:
  int descriptor_;
  std::uint16_t port_ = 0;
};

}  // namespace twinlog::mirror
