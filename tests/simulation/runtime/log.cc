// In place of common/base/log.cc: the log of every process goes to the trace.

#include "common/base/log.h"

#include "tests/simulation/runtime/process.h"
#include "tests/simulation/runtime/scheduler.h"

namespace twinlog::log {
namespace {

using simulation::scheduler;

std::string with_host(std::string_view text) {
  const simulation::Process* process = simulation::Process::current();
  return fmt::format("{}: {}", process != nullptr ? process->host().name : "-", text);
}

}  // namespace

bool enabled(Level level) { return level != Level::debug || scheduler().trace().is_verbose(); }

void write(Level level, std::string_view message) {
  if (level == Level::debug) return scheduler().trace().note_detail(with_host(message));
  const std::string_view label = level == Level::warning ? "warning: " : "";
  scheduler().trace().note(with_host(fmt::format("{}{}", label, message)));
}

void trouble(const std::string& subject, const std::string& message) { trouble(subject, message, message); }

void trouble(const std::string& subject, const std::string& message, const std::string& kind) {
  if (std::exchange(scheduler().troubles()[with_host(subject)], kind) != kind) write(Level::warning, message);
}

void resolved(const std::string& subject, std::string_view message) {
  if (scheduler().troubles().erase(with_host(subject)) > 0) write(Level::info, message);
}

void summarise_repeats() {}

}  // namespace twinlog::log
