#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace twinlog {

struct Address {
  std::string host;  // A name or a literal, without brackets. Empty on a listener means every interface.
  std::uint16_t port = 0;

  friend auto operator<=>(const Address&, const Address&) = default;
  static void fields(auto& m, auto& field) {
    field(m.host);
    field(m.port);
  }
};

// Reads "host:port" or "[::1]:port", after an optional "NAME://" as Kafka's clients allow.
std::optional<Address> parse_address(std::string_view text);
std::string to_string(const Address& address);

}  // namespace twinlog
