#pragma once

// The process's log, on standard error: one line an event, as text or, with TWINLOG_LOG_FORMAT=json in the
// environment, as JSON. Safe to call from any thread.

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace twinlog::log {

enum class Level : std::uint8_t { debug, info, warning, error };

// Events below `info` are dropped unless TWINLOG_LOG=debug is in the environment.
bool enabled(Level level);
// Control characters are escaped, so text from users and peers cannot forge a line.
void write(Level level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(Level::debug)) write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

// Warns of a lasting fault once: it stays quiet until `subject` has a different message or is resolved.
void trouble(const std::string& subject, const std::string& message);
// The same, where messages of one `kind` count as one fault.
void trouble(const std::string& subject, const std::string& message, const std::string& kind);
// Ends the subject's trouble. Logs `message` only if there was any.
void resolved(const std::string& subject, std::string_view message);
// Every few minutes, says how often troubles and warnings came that were not written again. Call it often.
void summarise_repeats();

}  // namespace twinlog::log
