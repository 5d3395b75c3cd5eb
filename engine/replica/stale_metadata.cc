#include "engine/replica/stale_metadata.h"
#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/metadata/controller.h"

#include <algorithm>

namespace twinlog::engine {
namespace {

constexpr Duration epoch_check_interval{500};
constexpr std::int64_t plausible_producer_ids = std::int64_t{1} << 45;  // A client may make up any id.

Decision reset_leader_epochs(const Controller& controller, const Partitions& partitions, bool all) {
  Decision decision;
  for (const auto& [name, partition] : partitions.all()) {
    if (!all && !partition->is_ahead_of_metadata()) continue;
    const LeaderEpoch epoch =
        std::max(partition->rank().epoch, LeaderEpoch{partition->leader_epoch().value + 1});
    const Controller::Step reset = [epoch](PartitionChangeBuilder& builder) {
      builder.reset_if_older_than(epoch);
      return ApiError{};
    };
    controller.change_partition(name, reset, decision.records);
  }
  return decision;
}

// Unknown if no log has an id that would be given out again, whose batches would pass for duplicates.
ProducerId highest_unreserved_id(const Partitions& partitions, ProducerId reserved) {
  ProducerId highest;
  for (const auto& [name, partition] : partitions.all()) {
    for (const auto& [id, producer] : partition->producers().all()) {
      if (id >= reserved && id.value - reserved.value < plausible_producer_ids)
        highest = std::max(highest, id);
    }
  }
  return highest;
}

}  // namespace

Task<> repair_stale_metadata(Metadata& metadata, Partitions& partitions) {
  const bool is_restored = metadata.lacks_expected_entry();
  if (is_restored || partitions.has_new_strays()) {
    partitions.keep_all_records_until(steady_now() + std::chrono::days{1});
    log::error(
        "topics' settings may be an old copy, so retention and compaction wait for a day; check the "
        "settings, and then restart this broker");
  }
  const Metadata::Decide repair = [&](const Controller& controller) {
    Decision decision = reset_leader_epochs(controller, partitions, is_restored);
    const ProducerId reserved = controller.image().reserved_producer_ids();
    const ProducerId highest = highest_unreserved_id(partitions, reserved);
    if (is_restored || highest.known() || partitions.has_new_strays() || !decision.records.empty()) {
      const ProducerId end{std::max(highest, reserved).value + producer_ids_skipped};
      decision.records.emplace_back(ProducerIdsReserved{end, metadata.node_id()});
    }
    return decision;
  };
  if (repair(metadata.controller()).records.empty()) co_return;
  log::warning("the metadata may be older than this broker's logs: skipping leader epochs and producer ids");
  ApiError outcome{protocol::ErrorCode::request_timed_out};
  while (outcome.error == protocol::ErrorCode::request_timed_out) outcome = co_await metadata.change(repair);
}

Task<> keep_recording_applied_entries(Metadata& metadata, NodeDirectories& directories) {
  while (true) {
    try {
      directories.note_seen_entry(metadata.last_entry());
    } catch (const Error& fault) {
      if (!fault.is(ErrorKind::disk)) throw;
      log::debug("{}", fault.what());  // A restore is then noticed only by the logs' leader epochs.
    }
    co_await metadata.changed().wait();
  }
}

Task<> keep_repairing_leader_epochs(Metadata& metadata, const Partitions& partitions) {
  const Metadata::Decide reset = [&](const Controller& controller) {
    return reset_leader_epochs(controller, partitions, false);
  };
  while (true) {
    co_await io::sleep_for(epoch_check_interval);
    co_await metadata.change_if_due(reset);
  }
}

}  // namespace twinlog::engine
