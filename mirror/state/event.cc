#include "mirror/state/event.h"

#include <fmt/core.h>

#include <array>

namespace twinlog::mirror {

std::string_view name(Operation operation) {
  constexpr std::array<std::string_view, 12> names{
      "unknown",           "pause",           "resume",  "skip",     "reset",
      "failover",          "failover --undo", "reverse", "failback", "rescued --replay",
      "rescued --dismiss", "retire"};
  const auto index = static_cast<std::size_t>(operation);
  return names.at(index < names.size() ? index : 0);
}

std::string_view name(Event::Result result) {
  if (result == Event::Result::under_way) return "under way";
  return result == Event::Result::done ? "done" : "failed";
}

std::string Event::command() const { return fmt::format("{}{}", name(operation), forced ? " --force" : ""); }

std::string Event::title() const { return fmt::format("`twinlog {}` by {} on {}", command(), user, host); }

}  // namespace twinlog::mirror
