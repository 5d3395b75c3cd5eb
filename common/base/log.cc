#include "common/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <unordered_map>

namespace twinlog::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made{"twinlog", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    const char* wanted =
        std::getenv("TWINLOG_LOG");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
    if (wanted != nullptr && std::string_view{wanted} == "debug") made.set_level(spdlog::level::debug);
    return made;
  }();
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels.at(static_cast<std::size_t>(level));
}

struct Troubles {
  std::mutex mutex;
  std::unordered_map<std::string, std::string> kind_by_subject;
};

Troubles& troubles() {
  static Troubles instance;
  return instance;
}

}  // namespace

bool enabled(Level level) { return logger().should_log(to_spdlog(level)); }

void write(Level level, std::string_view message) {
  std::string line;
  for (const char character : message) {
    const auto code = static_cast<unsigned char>(character);
    if (code < 0x20 || code == 0x7f) {
      line += fmt::format("\\x{:02x}", code);
    } else {
      line += character;
    }
  }
  logger().log(to_spdlog(level), spdlog::string_view_t{line});
}

void trouble(const std::string& subject, const std::string& message) { trouble(subject, message, message); }

void trouble(const std::string& subject, const std::string& message, const std::string& kind) {
  const std::scoped_lock lock{troubles().mutex};
  if (std::exchange(troubles().kind_by_subject[subject], kind) != kind) write(Level::warning, message);
}

void resolved(const std::string& subject, std::string_view message) {
  const std::scoped_lock lock{troubles().mutex};
  if (troubles().kind_by_subject.erase(subject) > 0) write(Level::info, message);
}

}  // namespace twinlog::log
