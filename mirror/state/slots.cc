#include "mirror/state/slots.h"

#include <random>

namespace twinlog::mirror {

Incarnation random_incarnation() {
  thread_local std::random_device source;  // Making one asks the processor what it offers, which is slow.
  return Incarnation{std::uniform_int_distribution<std::int64_t>{}(source)};
}

}  // namespace twinlog::mirror
