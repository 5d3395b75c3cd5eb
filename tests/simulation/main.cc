#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <span>

#include "tests/simulation/run.h"

namespace twinlog::simulation {
namespace {

constexpr std::string_view usage = R"(usage: simulation FIRST_SEED [LAST_SEED] [OPTION ...]
  --trace       print the faults, the commands and every log line
  --verbose     the same, with each request and each report
  --twice       run each seed twice, and fail unless the runs are the same
  --keep-going  do not stop at the first seed that fails
  --only=TEXT   pass over seeds whose scenario does not mention this, such as fan-in
  --not=TEXT    pass over those whose scenario does
  --beyond      also try what the mirror is known not to bear
)";

struct Arguments {
  std::vector<std::uint64_t> seeds;
  RunOptions run;
  std::string_view only;
  std::string_view excluded;
  bool prints_trace = false;
  bool runs_twice = false;
  bool keeps_going = false;
};

std::optional<Arguments> parse_arguments(std::span<char*> words) {
  Arguments arguments;
  for (const std::string_view word : words) {
    if (word == "--trace") {
      arguments.prints_trace = true;
    } else if (word == "--verbose") {
      arguments.prints_trace = arguments.run.is_verbose = true;
    } else if (word == "--twice") {
      arguments.runs_twice = true;
    } else if (word == "--keep-going") {
      arguments.keeps_going = true;
    } else if (word.starts_with("--only=")) {
      arguments.only = word.substr(word.find('=') + 1);
    } else if (word.starts_with("--not=")) {
      arguments.excluded = word.substr(word.find('=') + 1);
    } else if (word == "--beyond") {
      arguments.run.goes_beyond = true;
    } else {
      const auto [end, error] = std::from_chars(word.begin(), word.end(), arguments.seeds.emplace_back());
      if (error != std::errc{} || end != word.end()) return std::nullopt;
    }
  }
  const auto& seeds = arguments.seeds;
  if (seeds.empty() || seeds.size() > 2 || seeds.front() > seeds.back()) return std::nullopt;
  return arguments;
}

std::string crash_report;

extern "C" void report_crash(int signal) {
  [[maybe_unused]] const ssize_t written = ::write(STDOUT_FILENO, crash_report.data(), crash_report.size());
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

RunResult run_and_print(std::uint64_t seed, const Arguments& arguments) {
  crash_report = fmt::format("seed {} FAILED: the program crashed\n", seed);
  RunResult result = run_seed(seed, arguments.run);
  if (arguments.runs_twice && !result.failure) {
    const RunResult again = run_seed(seed, arguments.run);
    if (again.digest != result.digest || again.trace != result.trace) result.failure = "it does not replay";
  }
  if (arguments.prints_trace) {
    for (const std::string& line : result.trace) fmt::print("{}\n", line);
    fmt::print("seed {}: {}; digest {:016x}\n", seed, result.scenario, result.digest);
  }
  if (result.failure) {
    fmt::print("seed {} FAILED: {}\n  in: {}\n  see: tools/simulate {} --trace{}\n", seed, *result.failure,
               result.scenario, seed, arguments.run.goes_beyond ? " --beyond" : "");
  }
  static_cast<void>(std::fflush(stdout));
  return result;
}

int run_seeds(const Arguments& arguments) {
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGILL})
    static_cast<void>(std::signal(signal, report_crash));
  RunResult sum;
  std::uint64_t runs = 0;
  int failures = 0;
  for (std::uint64_t seed = arguments.seeds.front(); seed <= arguments.seeds.back(); ++seed) {
    if (failures > 0 && !arguments.keeps_going) break;
    const std::string scenario = scenario_of(seed, arguments.run);
    const auto mentions = [&](std::string_view text) { return scenario.find(text) != std::string::npos; };
    if (!mentions(arguments.only) || (!arguments.excluded.empty() && mentions(arguments.excluded))) continue;
    const RunResult result = run_and_print(seed, arguments);
    ++runs;
    failures += result.failure ? 1 : 0;
    sum.steps += result.steps;
    sum.records += result.records;
    sum.virtual_seconds += result.virtual_seconds;
  }
  fmt::print("{} seeds from {}, {} failed: {} records, {} steps, {:.0f} s of virtual time\n", runs,
             arguments.seeds.front(), failures, sum.records, sum.steps, sum.virtual_seconds);
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace twinlog::simulation

int main(int count, char** words) {
  namespace simulation = twinlog::simulation;
  const auto arguments = simulation::parse_arguments({words + 1, words + count});
  if (arguments) return simulation::run_seeds(*arguments);
  fmt::print(stderr, "{}", simulation::usage);
  return 2;
}
