#pragma once

// What a command reports, as data that is shown both as tables and as JSON.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/base/clock.h"
#include "common/base/strong.h"

namespace twinlog::report {

// Null, a truth, a number or text. An unknown offset is null, and a duration is its seconds.
struct Cell {
  // NOLINTBEGIN(google-explicit-constructor, misc-explicit-constructor): rows are written as lists of values.
  Cell() = default;
  Cell(bool truth) : value(truth) {}
  Cell(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Cell(double number) : value(number) {}
  Cell(std::string text) : value(std::move(text)) {}
  Cell(std::string_view text) : value(std::string{text}) {}
  Cell(const char* text) : value(std::string{text}) {}
  Cell(Duration time) : value(std::chrono::duration<double>{time}.count()) {}
  Cell(Timestamp time);
  Cell(StrongInteger auto number) {
    if (number.known()) value = static_cast<std::int64_t>(number.value);
  }
  template <class T>
  Cell(const std::optional<T>& maybe) {
    if (maybe) *this = Cell{*maybe};
  }
  // NOLINTEND(google-explicit-constructor, misc-explicit-constructor)

  // For people. Control characters are escaped.
  [[nodiscard]] std::string text() const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string> value;
};

using Row = std::vector<Cell>;

// In JSON, an array of objects whose members are the columns.
struct Table {
  // Every row names the same columns, in the same order.
  void add(std::initializer_list<std::pair<std::string_view, Cell>> cells);

  std::string name;
  std::vector<std::string> columns;
  std::vector<Row> rows;
  std::map<std::string, std::string> headings;  // By column, where people are shown another name.
};

struct Report {
  std::vector<std::pair<std::string, Cell>> facts;  // Shown in JSON alone; `summary` tells people the same.
  std::vector<Table> tables;
  std::vector<std::string> warnings;
  std::string summary;
  std::optional<std::string> plain;   // Shown in place of the text, where scripts read Kafka's own format.
  std::vector<std::string> failures;  // Of single topics or groups. In JSON they are among the warnings.
};

// A table of one column, shown as a name to a line.
Report list_of(const std::string& noun, const std::vector<std::string>& names);

// Writes it to standard output and its failures to standard error. Returns 1 if there are any, and else 0.
int print(const Report& output, bool as_json);
// Leaves out tables without rows, and columns without values.
std::string to_text(const Report& output);
std::string to_json(const Report& output);

// "1 link", "2 links".
std::string count_of(std::int64_t count, std::string_view noun);
// "a, b, c and 4 more".
std::string some_of(const std::vector<std::string>& names);

}  // namespace twinlog::report
