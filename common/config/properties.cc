#include "common/config/properties.h"

#include <Poco/TextIterator.h>
#include <Poco/UTF8Encoding.h>
#include <Poco/UnicodeConverter.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <optional>
#include <system_error>

#include "common/config/values.h"

namespace twinlog::properties {
namespace {

// Hands out lines, trimmed, whichever of LF, CRLF and CR ends them.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  std::optional<std::string_view> next() {
    if (rest_.empty()) return std::nullopt;
    const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(line.size());
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++number_;
    if (line.find('\0') != std::string_view::npos) {
      throw syntax_error(number_, "the file holds zero bytes, so it is UTF-16 or not text; save it as UTF-8");
    }
    return trim(line);
  }
  [[nodiscard]] int number() const { return number_; }

 private:
  std::string_view rest_;
  int number_ = 0;
};

bool is_continued(std::string_view line) {
  const std::size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

std::string join_continued(std::string_view line, Lines& lines) {
  std::string joined;
  while (is_continued(line)) {
    joined += line.substr(0, line.size() - 1);
    line = lines.next().value_or("");
  }
  return joined += line;
}

void require_utf8(const std::string& text, int line) {
  const Poco::UTF8Encoding utf8;
  for (Poco::TextIterator at(text, utf8), end(text); at != end; ++at) {
    if (*at < 0) {
      throw syntax_error(line,
                         R"(the line is not UTF-8; save the file as UTF-8, or use escapes like \u00e9)");
    }
  }
}

// Consumes a whole run of \uXXXX, because one character may take two of them.
std::string take_unicode_escapes(std::string_view& text, int line) {
  Poco::UTF16String units;
  while (text.starts_with("\\u")) {
    const std::string_view digits = text.substr(2, 4);
    std::uint16_t unit = 0;
    if (std::from_chars(digits.begin(), digits.end(), unit, 16).ptr - digits.begin() != 4) {
      throw syntax_error(line, R"(\u needs four hexadecimal digits; write \\ for a backslash itself)");
    }
    units += unit;
    text.remove_prefix(6);
  }
  std::string characters;
  Poco::UnicodeConverter::convert(units, characters);
  return characters;
}

struct Unescaped {
  std::string text;
  std::string lost_backslashes;
};

Unescaped unescape(std::string_view text, int line) {
  constexpr std::string_view control_names = "tnrf";
  constexpr std::string_view controls = "\t\n\r\f";
  constexpr std::string_view syntax = "\\=:#! ";
  Unescaped result;
  while (!text.empty()) {
    if (text.starts_with("\\u")) {
      result.text += take_unicode_escapes(text, line);
    } else if (text.front() == '\\' && text.size() > 1) {
      const char escaped = text[1];
      const std::size_t control = control_names.find(escaped);
      const bool is_control = control != std::string_view::npos;
      result.text += is_control ? controls[control] : escaped;
      if (!is_control && syntax.find(escaped) == std::string_view::npos) result.lost_backslashes += escaped;
      text.remove_prefix(2);
    } else {
      if (text.front() != '\\') result.text += text.front();
      text.remove_prefix(1);
    }
  }
  return result;
}

std::size_t key_size(std::string_view text) {
  std::size_t size = 0;
  while (size < text.size() && text[size] != '=' && text[size] != ':' &&
         !starts_with_blank(text.substr(size))) {
    size += text[size] == '\\' ? 2U : 1U;
  }
  return std::min(size, text.size());
}

Entry parse_entry(std::string_view text, int line) {
  const std::size_t size = key_size(text);
  Entry entry{.key = unescape(text.substr(0, size), line).text, .line = line};
  if (entry.key.size() > max_key_size) {
    throw syntax_error(line, fmt::format("a key may be {} bytes long at most", max_key_size));
  }
  text = trim(text.substr(size));
  entry.has_separator = text.starts_with('=') || text.starts_with(':');
  if (entry.has_separator) text.remove_prefix(1);
  Unescaped value = unescape(text, line);
  entry.value = trim(value.text);
  entry.lost_backslashes = std::move(value.lost_backslashes);
  return entry;
}

std::string escape(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '\n') {
      escaped += "\\n";
    } else if (static_cast<unsigned char>(letter) < ' ') {
      escaped += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      if (special.find(letter) != std::string_view::npos) escaped += '\\';
      escaped += letter;
    }
  }
  return escaped;
}

}  // namespace

std::string format_entry(std::string_view key, std::string_view value) {
  return fmt::format("{} ={}{}\n", escape(key, "\\ =:#!"), value.empty() ? "" : " ", escape(value, "\\"));
}

std::vector<Entry> parse(std::string_view text) {
  std::vector<Entry> entries;
  Lines lines{text};
  while (const std::optional<std::string_view> first = lines.next()) {
    if (first->starts_with('#') || first->starts_with('!')) continue;
    const int line = lines.number();
    const std::string joined = join_continued(*first, lines);
    if (joined.empty()) continue;
    if (entries.size() == max_entries) {
      throw syntax_error(line, fmt::format("a file may hold {} keys at most", max_entries));
    }
    require_utf8(joined, line);
    entries.push_back(parse_entry(joined, line));
  }
  return entries;
}

std::vector<Entry> load(const std::string& path) { return parse(read_file(path)); }

std::string read_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  std::string text;
  std::array<char, 16'384> block{};
  while (file && text.size() <= max_file_size) {
    file.read(block.data(), block.size());
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (text.size() > max_file_size)
    throw Error("{} is larger than the limit of {} bytes", path, max_file_size);
  if (!file.eof()) throw Error("cannot read {}: {}", path, std::generic_category().message(errno));
  return text;
}

std::map<std::string, std::string> to_map(const std::vector<Entry>& entries) {
  std::map<std::string, std::string> values;
  for (const Entry& entry : entries) values[entry.key] = entry.value;
  return values;
}

}  // namespace twinlog::properties
