#pragma once

// How a flow stands, and what a failover now would cost. It is read from the sites, so it needs no worker.

#include "common/report/report.h"
#include "mirror/link/link_state.h"
#include "mirror/model/readiness.h"
#include "mirror/model/risk.h"
#include "mirror/ops/status/group_moves.h"
#include "mirror/state/phase.h"

namespace twinlog::mirror {

struct LinkReport {
  TopicPartition source;
  LinkState state{};
  Phase phase{};
  std::string reason;
  std::optional<std::int64_t> lag;   // None while the source does not respond.
  std::optional<Duration> lag_time;  // The age of the first record that is left to copy.
  std::string_view guarantee;
  std::vector<LostRange> lost;
  std::int64_t skipped = 0;
  SourceOffset next;  // As last stored.
  // How long that record is known to have waited. Its timestamp may say more, being its producer's.
  std::optional<Duration> waited;
  // What a worker last saw, while `lag` is unknown.
  std::optional<std::int64_t> last_known_lag;
  Timestamp lag_seen = no_timestamp;
};

struct GroupReport {
  std::string group;
  std::string_view state;
  std::optional<std::int64_t> read_again;  // Offsets, after a forced failover now.
  std::optional<Duration> checkpoint_age;
  std::string reason;
};

struct FlowStatus {
  std::string source;
  std::string target;
  std::string source_failure;
  std::string under_way;  // The switch, if there is one.
  std::set<std::string> workers;
  std::string_view guarantee;
  std::vector<LinkReport> links;
  std::vector<GroupReport> groups;
  std::vector<Risk> risks;
  std::map<std::string_view, std::vector<std::string>> left_out;  // On purpose; by what they are.
  std::vector<DrillRecord> drills;                                // The newest first.
  std::map<std::string, GatewayReport> gateways;

  // At risk if any risk is known, and otherwise unknown if anything could not be checked.
  [[nodiscard]] FlowVerdict verdict() const;

  // Over the links that are not promoted. None if any is unknown.
  [[nodiscard]] std::optional<std::int64_t> lag() const;
  [[nodiscard]] std::optional<Duration> lag_time() const;
  [[nodiscard]] std::optional<std::int64_t> read_again() const;
  // The lag, with the last known for links whose own is unknown, and the time of the oldest of those.
  [[nodiscard]] std::optional<std::int64_t> last_known_lag() const;
  [[nodiscard]] Timestamp lag_seen() const;
};

// Throws Error only if the target does not respond.
Task<FlowStatus> read_status(FlowContext& flow, const Choice& choice);
// The same for all topics and groups, in short.
Task<Readiness> read_readiness(FlowContext& flow);
// Of those risks, the ones in ACLs, users, quotas and schemas. Only for a snapshot that has the source.
Task<> add_standby_risks(FlowContext& flow, const FlowSnapshot& snapshot, FlowStatus& status);
// The workers that the flow's group has now.
Task<std::set<std::string>> live_workers(FlowContext& flow);

// Of several flows. `failures` has a line for each flow whose target does not respond.
FlowVerdict verdict_of(const std::vector<FlowStatus>& flows, const std::vector<std::string>& failures);
report::Report report_of(const std::vector<FlowStatus>& flows, const std::vector<std::string>& failures = {});

}  // namespace twinlog::mirror
