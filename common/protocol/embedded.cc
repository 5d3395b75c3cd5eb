#include "common/protocol/embedded.h"

#include "common/protocol/decoder.h"

namespace twinlog::protocol {
namespace {

template <class Embedded>
std::optional<Embedded> read(const Bytes& bytes) {
  try {
    const auto version = BinaryReader{bytes.view()}.big_endian<Version>();
    if (version < 0) return std::nullopt;
    return decode<Embedded>(bytes, {.version = version});
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<EmbeddedSubscription> read_subscription(const Bytes& bytes) {
  return read<EmbeddedSubscription>(bytes);
}

std::optional<EmbeddedAssignment> read_assignment(const Bytes& bytes) {
  return read<EmbeddedAssignment>(bytes);
}

}  // namespace twinlog::protocol
