#include "tests/simulation/runtime/trace.h"

#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::simulation {

void Trace::note(std::string_view line) {
  add_to_digest(line);
  note_detail(line);
}

void Trace::note_detail(std::string_view line) {
  lines_.push_back(
      fmt::format("{:9.4f} {}", std::chrono::duration<double>{scheduler().elapsed()}.count(), line));
}

void Trace::add_to_digest(std::string_view bytes) {
  constexpr std::uint64_t fnv_prime = 0x100000001b3;
  digest_ = (digest_ ^ std::hash<std::string_view>{}(bytes)) * fnv_prime;
  digest_ = (digest_ ^ static_cast<std::uint64_t>(scheduler().elapsed().count())) * fnv_prime;
}

}  // namespace twinlog::simulation
