#include "mirror/ops/verify/verify.h"
#include "common/config/values.h"
#include "tools/cli/flow_command.h"

namespace twinlog::cli {
namespace {

struct VerifyOptions : FlowOptions {
  std::string since;
  std::string max_rate;
  std::string wait;
};

mirror::VerifyRequest read_request(const VerifyOptions& options) {
  mirror::VerifyRequest request;
  if (!options.since.empty()) {
    const std::optional<Duration> age = properties::parse_duration(options.since);
    request.since =
        age ? wall_now() - *age : time_of(options.since, "--since takes an age such as 15m, or else it");
    if (*request.since > wall_now())
      throw Error("--since names a time to come, so nothing would be compared");
  }
  if (!options.max_rate.empty()) {
    request.max_rate = properties::parse_bytes(options.max_rate).value_or(0);
    if (request.max_rate == 0) throw Error("--max-rate takes bytes a second, such as 500K or 20M");
  }
  if (!options.wait.empty()) request.wait = duration_of(options.wait, "--wait");
  return request;
}

Task<report::Report> compare(const VerifyOptions& options, const mirror::FlowLoader& loader,
                             mirror::Verdict& verdict) {
  const mirror::VerifyRequest request = read_request(options);
  const mirror::Choice choice = options.choice();
  mirror::ChosenFlows flows;
  co_await open_flows(loader, options.sites(), flows);
  const mirror::VerifyReport verified = co_await verify(flows, choice, request);
  verdict = verdict_on(verified);
  co_return report_of(verified);
}

}  // namespace

Command verify_command() {
  const auto options = std::make_shared<VerifyOptions>();
  return {.name = "verify",
          .summary = "Compare the contents of both sites. Status 0 is identical, 1 different, 2 unfinished.",
          .example = "twinlog verify mm2.properties --since 1h --max-rate 20M",
          .arguments = options->looking(
              {{"--since", "Only records from this time on: an age such as 15m, or 2026-03-01T12:00:00Z.",
                &options->since},
               {"--max-rate", "Read at most this many bytes a second, such as 20M.", &options->max_rate},
               {"--wait", "How long links may take to copy what the source holds now. Default: 60s.",
                &options->wait}}),
          .run =
              [options] {
                const mirror::FlowLoader loader = options->loader();
                mirror::Verdict verdict{};
                run_and_print(*options, loader, [&] { return compare(*options, loader, verdict); });
                return static_cast<int>(verdict);
              },
          .failure_status = static_cast<int>(mirror::Verdict::unfinished)};
}

}  // namespace twinlog::cli
