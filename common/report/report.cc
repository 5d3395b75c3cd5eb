#include "common/report/report.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include <cerrno>
#include <iostream>
#include <system_error>
#include "common/base/error.h"
#include "common/base/json.h"
#include "common/base/printable.h"
#include "common/base/require.h"

namespace twinlog::report {
namespace {

std::string quoted_if_control(const std::string& text) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  return std::ranges::any_of(text, is_control) ? fmt::format("{:?}", text) : text;
}

// JSON keeps its released names, where a heading has Kafka's word.
std::string in_kafkas_words(const std::string& name) {
  if (name == "source_answers") return "source_responds";
  if (name == "position") return "offset";
  if (name == "in_sync") return "isr";
  return name == "positions" ? "committed_offsets" : name;
}

std::string heading(std::string name) {
  for (char& letter : name) letter = letter == '_' ? ' ' : static_cast<char>(std::toupper(letter));
  return name;
}

bool is_blank(const Cell& cell) { return cell.value.index() == 0 || cell.text().empty(); }

void add_column(const Table& table, std::size_t column, std::vector<std::string>& lines) {
  if (std::ranges::all_of(table.rows, [&](const Row& row) { return is_blank(row.at(column)); })) return;
  const std::string& name = table.columns[column];
  std::vector<std::string> texts{
      heading(table.headings.contains(name) ? table.headings.at(name) : in_kafkas_words(name))};
  bool is_numeric = false;
  for (const Row& row : table.rows) {
    texts.push_back(row[column].text());
    is_numeric |= std::holds_alternative<std::int64_t>(row[column].value) ||
                  std::holds_alternative<double>(row[column].value);
  }
  const std::size_t width = std::ranges::max(texts, {}, &std::string::size).size();
  for (std::size_t line = 0; line < lines.size(); ++line) {
    lines[line] += is_numeric ? fmt::format("  {:>{}}", texts[line], width)
                              : fmt::format("  {:<{}}", texts[line], width);
  }
}

Json json_of(const Cell& cell) {
  return std::visit(
      []<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return Json{};
        } else {
          return Json{value};
        }
      },
      cell.value);
}

}  // namespace

Cell::Cell(Timestamp time) {
  if (time > no_timestamp) value = fmt::format("{:%FT%T}Z", fmt::gmtime(epoch_ms(time) / 1000));
}

std::string Cell::text() const {
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "yes" : "no";
  if (const auto* number = std::get_if<std::int64_t>(&value)) return std::to_string(*number);
  if (const auto* number = std::get_if<double>(&value)) return fmt::format("{:.1f}", *number);
  if (const auto* words = std::get_if<std::string>(&value)) return quoted_if_control(*words);
  return "-";
}

void Table::add(std::initializer_list<std::pair<std::string_view, Cell>> cells) {
  Row& row = rows.emplace_back();
  for (const auto& [column, cell] : cells) {
    if (rows.size() == 1) columns.emplace_back(column);
    require(columns.at(row.size()) == column);
    row.push_back(cell);
  }
  require(row.size() == columns.size());
}

Report list_of(const std::string& noun, const std::vector<std::string>& names) {
  Report list{.tables = {{noun + 's'}}, .plain = ""};
  for (const std::string& name : names) {
    list.tables.front().add({{noun, name}});
    *list.plain += quoted_if_control(name) + '\n';
  }
  return list;
}

int print(const Report& output, bool as_json) {
  std::cout << (as_json ? to_json(output) : output.plain.value_or(to_text(output)));
  if (!std::cout.flush() && errno != EPIPE)
    throw Error("cannot write the output: {}", std::generic_category().message(errno));
  for (const std::string& failure : output.failures) std::cerr << "twinlog: " << printable(failure) << '\n';
  return output.failures.empty() ? 0 : 1;
}

std::string to_text(const Report& output) {
  std::string text;
  for (const Table& table : output.tables) {
    if (table.rows.empty()) continue;
    std::vector<std::string> lines(table.rows.size() + 1);
    for (std::size_t column = 0; column < table.columns.size(); ++column) add_column(table, column, lines);
    std::string title = in_kafkas_words(table.name);
    std::ranges::replace(title, '_', ' ');
    title.front() = static_cast<char>(std::toupper(title.front()));
    text += (title == "Acls" ? "ACLs" : title) + ":\n";
    for (const std::string& line : lines) text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    text += '\n';
  }
  for (const std::string& warning : output.warnings) text += "Warning: " + quoted_if_control(warning) + '\n';
  return output.summary.empty() ? text : text + quoted_if_control(output.summary) + '\n';
}

std::string to_json(const Report& output) {
  Json::Object json;
  for (const auto& [name, cell] : output.facts) json.emplace_back(name, json_of(cell));
  for (const Table& table : output.tables) {
    json.emplace_back(table.name, Json::array_of(table.rows, [&](const Row& row) {
                        Json::Object members;
                        for (const Cell& cell : row)
                          members.emplace_back(table.columns.at(members.size()), json_of(cell));
                        return members;
                      }));
  }
  Json::Array warnings(output.warnings.begin(), output.warnings.end());
  warnings.insert(warnings.end(), output.failures.begin(), output.failures.end());
  json.emplace_back("warnings", warnings);
  json.emplace_back("summary", output.summary);
  // One row a line, so that a long table stays short and can be searched with line tools.
  return Json{std::move(json)}.dump(2) + '\n';
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string some_of(const std::vector<std::string>& names) {
  const auto shown = std::span{names}.first(std::min<std::size_t>(names.size(), 5));
  const std::string first = fmt::format("{}", fmt::join(shown, ", "));
  return shown.size() == names.size() ? first
                                      : fmt::format("{} and {} more", first, names.size() - shown.size());
}

}  // namespace twinlog::report
