#pragma once

// How a flow stands, and what a failover now would cost. It is read from the sites, so it needs no worker.

#include "common/report/sheet.h"
#include "mirror/links/link_state.h"
#include "mirror/state/readiness.h"
#include "mirror/state/risk.h"
#include "mirror/status/group_moves.h"

namespace twinlog::mirror {

struct LinkReport {
  TopicPartition source;
  LinkState state{};
  std::string reason;
  std::optional<std::int64_t> lag;   // None while the source does not answer.
  std::optional<Duration> lag_time;  // The age of the first record that is left to copy.
  std::string_view guarantee;
  std::vector<LostRange> lost;
  std::int64_t skipped = 0;
  SourceOffset next;  // As last stored.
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
  std::set<std::string> workers;
  std::string_view guarantee;
  std::vector<LinkReport> links;
  std::vector<GroupReport> groups;
  std::vector<Risk> risks;
  std::vector<DrillRecord> drills;  // The newest first.

  [[nodiscard]] FlowVerdict verdict() const;
  // Over the links that are not promoted. None if any is unknown.
  [[nodiscard]] std::optional<std::int64_t> lag() const;
  [[nodiscard]] std::optional<Duration> lag_time() const;
  [[nodiscard]] std::optional<std::int64_t> read_again() const;
};

// Throws Error only if the target does not answer.
Task<FlowStatus> read_status(FlowContext& flow, const Choice& choice);
// The workers that the flow's group has now.
Task<std::set<std::string>> live_workers(FlowContext& flow);

report::Sheet sheet_of(const std::vector<FlowStatus>& flows);

}  // namespace twinlog::mirror
