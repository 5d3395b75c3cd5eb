#include "tools/kafka_tools/clients/interruption.h"

#include <atomic>
#include <csignal>

namespace twinlog::mirror::pipes {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

void catch_interruption() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

bool is_interrupted() { return interrupted; }

}  // namespace twinlog::mirror::pipes
