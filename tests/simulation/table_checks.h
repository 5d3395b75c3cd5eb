#pragma once

// After a failback, a compacted topic gives the same table on both sites.

#include "tests/simulation/record_checks.h"

namespace twinlog::simulation {

// Each key of a compacted log that has a value, with the record that gives it.
std::map<std::string, std::string> table_in(const Model& model, const Log& log);

// Gives ids to the tombstones that a failback wrote, which come with `no_record_yet`. Each must repeat one
// that an application wrote.
void name_repeated_tombstones(Model& model, const LogName& name, Reading& reading);

// Each describes a difference, or is empty. The second finds a key that lives on at one site since the other
// has cleaned its tombstone, and the first any other.
std::string find_changed_key(const Model& model, const std::string& copy_prefix);
std::string find_undeleted_key(const Model& model, const std::string& copy_prefix);

}  // namespace twinlog::simulation
