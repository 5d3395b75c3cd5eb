#include "common/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <unordered_map>

#include "common/base/json.h"
#include "common/base/printable.h"
#include "common/base/repeats.h"

namespace twinlog::log {
namespace {

bool variable_is(const char* name, std::string_view value) {
  const char* found = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return found != nullptr && found == value;
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels.at(static_cast<std::size_t>(level));
}

struct Log {
  Log() {
    logger.set_pattern(is_json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                               : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                       spdlog::pattern_time_type::utc);
    if (variable_is("TWINLOG_LOG", "debug")) logger.set_level(spdlog::level::debug);
  }

  void emit(Level level, std::string_view message) {
    const std::string line = is_json ? Json{message}.dump() : printable(message);
    logger.log(to_spdlog(level), spdlog::string_view_t{line});
  }

  const bool is_json = variable_is("TWINLOG_LOG_FORMAT", "json");
  spdlog::logger logger{"twinlog", std::make_shared<spdlog::sinks::stderr_sink_mt>()};

  std::mutex mutex;                                            // Guards the rest.
  std::unordered_map<std::string, std::string> trouble_kinds;  // By subject.
  Repeats repeats;
};

Log& the_log() {
  static Log instance;
  return instance;
}

}  // namespace

bool enabled(Level level) { return the_log().logger.should_log(to_spdlog(level)); }

void write(Level level, std::string_view message) {
  Log& log = the_log();
  if (level < Level::warning) return log.emit(level, message);
  const std::scoped_lock lock{log.mutex};
  if (log.repeats.admits(std::string{message})) log.emit(level, message);
}

void trouble(const std::string& subject, const std::string& message) { trouble(subject, message, message); }

void trouble(const std::string& subject, const std::string& message, const std::string& kind) {
  Log& log = the_log();
  const std::scoped_lock lock{log.mutex};
  if (std::exchange(log.trouble_kinds[subject], kind) == kind) return log.repeats.hold_back(subject, message);
  log.emit(Level::warning, message);
}

void resolved(const std::string& subject, std::string_view message) {
  Log& log = the_log();
  const std::scoped_lock lock{log.mutex};
  if (log.trouble_kinds.erase(subject) == 0) return;
  log.repeats.forget(subject);
  log.emit(Level::info, message);
}

void summarise_repeats() {
  Log& log = the_log();
  const std::scoped_lock lock{log.mutex};
  for (const std::string& line : log.repeats.summaries(steady_now())) log.emit(Level::warning, line);
}

}  // namespace twinlog::log
