#pragma once

// What must hold in a run with switches, where records move both ways and may be rescued.

#include "tests/simulation/record_checks.h"

namespace twinlog::simulation {

// "orders" for A.orders, B.orders and rescued.orders.
std::string base_name(const std::string& topic);
// Each key of a compacted log that has a value, with the record that gives it.
std::map<std::string, std::string> table_in(const Model& model, const Log& log);
// Whether a rescue has written the record anywhere.
bool is_rescued(const Model& model, RecordId id);
bool is_replayed(const Model& model, RecordId id);

// Gives ids to the tombstones that a failback wrote, which come with `no_record_yet`. Each must repeat one
// that an application wrote.
void name_repeated_tombstones(Model& model, const LogName& name, Reading& reading);
void check_switched_arrival(const Model& model, const LogName& name, const SeenRecord& record);
// With every topic back on A: a record that is not on both sites and was not rescued, or a key whose value
// differs. Empty if there is none.
std::string find_unaccounted(const Model& model, const std::string& copy_prefix);
// That leaves out this: a key that lives on at one site, since the other has cleaned its tombstone.
std::string find_undeleted_key(const Model& model, const std::string& copy_prefix);

}  // namespace twinlog::simulation
