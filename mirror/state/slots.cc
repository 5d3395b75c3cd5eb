#include "mirror/state/slots.h"

#include <random>

namespace twinlog::mirror {

Incarnation random_incarnation() {
  std::random_device source;
  return Incarnation{std::uniform_int_distribution<std::int64_t>{}(source)};
}

}  // namespace twinlog::mirror
