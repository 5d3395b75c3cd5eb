#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/report/report.h"

namespace twinlog::mirror::admin {

// What a tool has to say.
struct Answer {
  report::Report output;
  std::optional<std::string> plain;   // Shown in place of the tables, where scripts read Kafka's own format.
  std::vector<std::string> failures;  // Of single topics or groups. Any makes the exit status 1.
};

// A table of one column, shown as a name to a line.
inline Answer list_of(const std::string& noun, const std::vector<std::string>& names) {
  report::Table table{noun + 's', {noun}};
  std::string lines;
  for (const std::string& name : names) {
    table.rows.push_back({name});
    lines += report::Cell{name}.text() + '\n';
  }
  return {.output = {.tables = {std::move(table)}}, .plain = std::move(lines)};
}

}  // namespace twinlog::mirror::admin
