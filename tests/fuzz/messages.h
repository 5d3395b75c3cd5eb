#pragma once

#include <tuple>

#include "common/protocol/envelope.h"
#include "fuzz.h"
#include "tests/unit/common/protocol/all_requests.h"

namespace twinlog::protocol {

// Calls `visit(request, version)` with a blank request of the kind and version that the input picks.
inline void pick_message(FuzzedDataProvider& input, const auto& visit) {
  auto left = input.ConsumeIntegralInRange<int>(0, std::tuple_size_v<AllRequests> - 1);
  const auto try_one = [&](const auto& request) {
    const Versions versions = request.api.versions;
    if (left-- == 0) visit(request, input.ConsumeIntegralInRange(versions.first, versions.last));
  };
  static const AllRequests blanks;
  std::apply([&](const auto&... requests) { (try_one(requests), ...); }, blanks);
}

inline Bytes without_size(const Frame& frame) {
  std::string bytes;
  for (const Chunk& chunk : frame) bytes += std::get<Bytes>(chunk).view();
  return Bytes{bytes.substr(sizeof(std::int32_t))};
}

// Whatever decodes must encode to bytes that decode and encode to themselves.
inline void check_round_trip(const Bytes& frame, const auto& decode_and_encode) {
  std::optional<Bytes> once;
  allowing([&] { once = without_size(decode_and_encode(frame)); });
  if (once) require(without_size(decode_and_encode(*once)) == *once, "a message survives a round trip");
}

}  // namespace twinlog::protocol
