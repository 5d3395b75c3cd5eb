// A drill's outcome as JUnit XML and as HTML.

#include <fmt/format.h>

#include <algorithm>

#include "mirror/ops/drill/outcome.h"

namespace twinlog::mirror {
namespace {

using report::Cell;

std::string escaped(const Cell& cell) {
  constexpr std::string_view special = "&<>\"'";
  std::string text;
  for (const char letter : cell.text()) {
    text += special.find(letter) == std::string_view::npos ? std::string{letter}
                                                           : fmt::format("&#{};", static_cast<int>(letter));
  }
  return text;
}

// Backticks mark what can be typed.
std::string as_prose(const Cell& cell) {
  std::string html;
  bool is_code = false;
  for (const char letter : escaped(cell)) {
    if (letter != '`') {
      html += letter;
      continue;
    }
    is_code = !is_code;
    html += is_code ? "<code>" : "</code>";
  }
  return is_code ? html + "</code>" : html;
}

// Turns the key that begins a text into words: "kill_site: my_site" is "Kill site: my_site".
std::string in_words(std::string text) {
  const auto key_end = std::ranges::find(text, ' ');
  std::replace(text.begin(), key_end, '_', ' ');
  if (!text.empty()) text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  return text;
}

std::string html_of(const report::Table& table, std::string_view title) {
  std::string html = fmt::format("<h2>{}</h2>\n<table>\n<tr>", title);
  for (const std::string& column : table.columns) html += fmt::format("<th>{}</th>", in_words(column));
  for (const report::Row& row : table.rows) {
    html += "</tr>\n<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string& name = table.columns[column];
      const bool has_key = name == "name" || name == "event";
      const std::string text = as_prose(has_key ? Cell{in_words(row[column].text())} : row[column]);
      html += name == "result" ? fmt::format(R"(<td class="{0}">{0}</td>)", text)
                               : fmt::format("<td>{}</td>", text);
    }
  }
  return html + "</tr>\n</table>\n";
}

std::string chart_of(const DrillOutcome& outcome) {
  constexpr double left = 70;
  constexpr double width = 800;
  constexpr double top = 15;
  constexpr double height = 200;
  std::int64_t highest = 1;
  for (const auto& sample : outcome.lag) highest = std::max(highest, sample.records);
  const auto x_of = [&](Duration at) {
    return left + (width * static_cast<double>(at.count()) / static_cast<double>(outcome.length.count() + 1));
  };
  std::string points;
  for (const auto& [at, records] : outcome.lag) {
    points +=
        fmt::format("{:.1f},{:.1f} ", x_of(at),
                    top + (height * (1 - (static_cast<double>(records) / static_cast<double>(highest)))));
  }
  std::string marks;
  for (const auto& [at, text] : outcome.timeline) {
    marks += fmt::format(
        R"(<line class="event" x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"><title>{3} s: {4}</title></line>)",
        x_of(at), top, top + height, escaped(at), escaped(in_words(text)));
  }
  return fmt::format(R"(<h2>Records with no second copy</h2>
<svg viewBox="0 0 890 245" role="img" aria-label="At most {highest} records had no second copy">{marks}
<path class="axis" d="M{left} {top}V{bottom}h{width}"/><polyline points="{points}"/>
<text x="62" y="20" text-anchor="end">{highest}</text><text x="62" y="{bottom}" text-anchor="end">0</text>
<text x="{left}" y="235">0 s</text><text x="870" y="235" text-anchor="end">{length} s</text></svg>
)",
                     fmt::arg("highest", highest), fmt::arg("marks", marks), fmt::arg("left", left),
                     fmt::arg("top", top), fmt::arg("bottom", top + height), fmt::arg("width", width),
                     fmt::arg("points", points), fmt::arg("length", escaped(outcome.length)));
}

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --good: #1a7f37; --bad: #cf222e; --line: #0969da }
@media (prefers-color-scheme: dark) { :root { --good: #3fb950; --bad: #ff7b72; --line: #58a6ff } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; padding: .3rem .8rem .3rem 0; border-bottom: 1px solid #8884; vertical-align: top }
.met, .passed { color: var(--good); font-weight: 600 }
.missed, .failed { color: var(--bad); font-weight: 600 }
polyline { fill: none; stroke: var(--line); stroke-width: 2 }
.axis { fill: none; stroke: #888 }
.event { stroke: #8886; stroke-width: 2; stroke-dasharray: 3 }
text { fill: currentColor; font-size: 13px }
)";

}  // namespace

std::string to_junit(const DrillOutcome& outcome) {
  std::vector<DrillCheck> cases = outcome.checks;
  for (const auto& [what, objective, measured, result] : outcome.measures()) {
    if (objective.value.index() == 0) continue;
    cases.push_back(
        {std::string{what}, result == "met" ? CheckResult::passed : CheckResult::failed,
         fmt::format("measured {}, and at most {} is allowed", measured.text(), objective.text())});
  }
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      R"(<testsuite name="{}" tests="{}" failures="{}" errors="0" skipped="{}" time="{}" timestamp="{}">)",
      escaped(outcome.name), cases.size(),
      std::ranges::count(cases, CheckResult::failed, &DrillCheck::result),
      std::ranges::count(cases, CheckResult::not_rehearsed, &DrillCheck::result), escaped(outcome.length),
      escaped(outcome.started));
  for (const auto& [what, result, detail] : cases) {
    const std::string inside =
        result == CheckResult::passed
            ? fmt::format("<system-out>{}</system-out>", escaped(detail))
            : fmt::format(R"(<{} message="{}"/>)", result == CheckResult::failed ? "failure" : "skipped",
                          escaped(detail));
    xml += fmt::format("\n<testcase classname=\"twinlog.drill\" name=\"{}\">{}</testcase>", escaped(what),
                       inside);
  }
  return xml + "\n</testsuite>\n</testsuites>\n";
}

std::string to_html(const DrillOutcome& outcome) {
  const report::Report output = report_of(outcome);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{0}</title><style>{1}</style></head><body>
<h1>{0}</h1>
<p><span class="{2}">{3}</span> It began at {4} and took {5} s.</p>
{6}{7}{8}{9}</body></html>
)",
                     escaped(outcome.name), style, outcome.passed() ? "passed" : "failed",
                     escaped(output.summary), escaped(outcome.started), escaped(outcome.length),
                     html_of(output.tables[2], "Objectives"), html_of(output.tables[1], "Checks"),
                     chart_of(outcome), html_of(output.tables[0], "Timeline"));
}

}  // namespace twinlog::mirror
