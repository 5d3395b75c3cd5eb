// In place of the standard library's clocks and std::random_device. The linker's --wrap leads every call of
// the program here, so that no code can read the real ones by mistake.

#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::simulation {

Instant virtual_steady_now() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
std::chrono::system_clock::time_point virtual_wall_now() asm("__wrap__ZNSt6chrono3_V212system_clock3nowEv");
unsigned seeded_random(std::random_device* device) asm("__wrap__ZNSt13random_device9_M_getvalEv");

Instant virtual_steady_now() { return has_scheduler() ? scheduler().now() : Instant{}; }

std::chrono::system_clock::time_point virtual_wall_now() {
  constexpr std::chrono::sys_days start{std::chrono::year{2026} / 1 / 1};
  return start + (has_scheduler() ? scheduler().elapsed() : std::chrono::nanoseconds{});
}

unsigned seeded_random(std::random_device* /*device*/) { return static_cast<unsigned>(dice().bits()); }

}  // namespace twinlog::simulation
