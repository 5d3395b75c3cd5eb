#include "common/client/errors.h"

#include "common/io/stream.h"

namespace twinlog::client {

bool is_passing(const std::exception& failure) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&failure)) return retriable(refusal->code());
  return dynamic_cast<const io::ConnectionError*>(&failure) != nullptr ||
         dynamic_cast<const Unreachable*>(&failure) != nullptr ||
         dynamic_cast<const Setback*>(&failure) != nullptr;
}

}  // namespace twinlog::client
