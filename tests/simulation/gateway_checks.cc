#include "tests/simulation/gateway_checks.h"

#include "tests/simulation/runtime/scheduler.h"
#include "tests/simulation/switch_checks.h"

namespace twinlog::simulation {

GatewayChecks::Named& GatewayChecks::name(const TopicPartition& partition, Offset offset, RecordId id) {
  Named& named = offsets_.try_emplace({partition, offset}, Named{id}).first->second;
  if (named.id != id) {
    fail("ambiguous: the clients' offset {} of {} names {} and {}", offset.value, to_string(partition),
         model_->describe(named.id), model_->describe(id));
  }
  return named;
}

void GatewayChecks::note_acknowledged(const TopicPartition& partition, Offset offset, RecordId id) {
  name(partition, offset, id).is_acknowledged = true;
}

void GatewayChecks::note_read(const TopicPartition& partition, Offset offset, RecordId id,
                              bool is_by_running_reader) {
  Named& named = name(partition, offset, id);
  (is_by_running_reader ? named.is_read_by_running_reader : named.is_read_afresh) = true;
  if (!model_->logs.at(model_->record(id).origin).has_had(id))
    fail("uncommitted: a gateway's client reads {}", model_->describe(id));
}

// A forced failover gives new offsets to the copies that no worker has stored, far above the earlier ones.
bool GatewayChecks::is_read_after_forced_failover(Offset first, RecordId id) const {
  constexpr std::int64_t far = std::int64_t{1} << 31;
  return std::ranges::any_of(offsets_, [&](const auto& entry) {
    const Named& named = entry.second;
    return named.id == id && entry.first.second - first > far && named.is_read_afresh &&
           named.is_read_by_running_reader;
  });
}

std::string GatewayChecks::find_missed() const {
  for (const auto& [place, named] : offsets_) {
    const Log& origin = model_->logs.at(model_->record(named.id).origin);
    if (origin.is_compacted || !origin.has_had(named.id) || is_rescued(*model_, named.id)) continue;
    if (named.is_read_afresh && named.is_read_by_running_reader) continue;
    if (is_read_after_forced_failover(place.second, named.id)) continue;
    return fmt::format("{}: {} at the clients' offset {}", named.is_read_afresh ? "skipped" : "missing",
                       model_->describe(named.id), place.second.value);
  }
  return "";
}

}  // namespace twinlog::simulation
