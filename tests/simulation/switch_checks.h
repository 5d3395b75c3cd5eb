#pragma once

// What must hold in a run with switches, where records move both ways and may be rescued.

#include "tests/simulation/record_checks.h"

namespace twinlog::simulation {

// "orders" for A.orders, B.orders and rescued.orders.
std::string base_name(const std::string& topic);
// Whether a rescue has written the record anywhere.
bool is_rescued(const Model& model, RecordId id);
bool is_replayed(const Model& model, RecordId id);
// Whether a record was rescued, and a worker's copy of it arrived all the same.
bool has_late_copy(const Model& model);

void check_switched_arrival(const Model& model, const LogName& name, const SeenRecord& record);
// With every topic back on A: a record that is not on both sites and was not rescued. Empty if there is none.
// It leaves out compacted topics, and lets B lack records of the named partitions.
std::string find_unaccounted(const Model& model, const std::set<std::string>& short_on_target = {});

}  // namespace twinlog::simulation
