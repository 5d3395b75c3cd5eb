#pragma once

#include "common/report/report.h"
#include "mirror/ops/status/chosen_flows.h"
#include "mirror/ops/verify/differences.h"

namespace twinlog::mirror {

struct VerifyRequest {
  std::optional<Timestamp> since;
  std::int64_t max_rate = 0;  // Bytes a second, from both sites together. Zero is no limit.
  Duration wait{60'000};      // For each flow's links to copy what the source holds at the start.
};

struct VerifiedLink {
  std::string source_site;
  std::string target_site;
  TopicPartition source;
  Tally tally;
  std::int64_t lag = 0;
  std::string failure;  // Why it could not be finished.
};

struct VerifyReport {
  std::vector<VerifiedLink> links;
  std::vector<std::string> warnings;
  std::vector<std::string> unmatched;  // Patterns that were asked for, and that no compared topic matches.
};

// Compares the contents of both sites, and stores the results for `twinlog status`. Each link fails alone.
Task<VerifyReport> verify(FlowContext& flow, const Choice& choice, VerifyRequest request);
// Throws Error if a flow was left out.
Task<VerifyReport> verify(ChosenFlows& chosen, const Choice& choice, VerifyRequest request);

// The exit status of `twinlog verify`.
enum class Verdict : std::uint8_t { identical = 0, different = 1, unfinished = 2 };
Verdict verdict_on(const VerifyReport& verified);
report::Report report_of(const VerifyReport& verified);

}  // namespace twinlog::mirror
