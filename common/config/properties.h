#pragma once

// Java properties files, read as UTF-8.
//
// Files as people save them read like clean ones: any line ending, a byte-order mark, comments in any
// encoding, no-break spaces around keys and values, and blanks at the end of a line, even after the
// backslash that continues it.

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"

namespace twinlog::properties {

inline constexpr std::size_t max_file_size = 4 << 20;
inline constexpr std::size_t max_key_size = 1'000;
inline constexpr std::size_t max_entries = 50'000;

struct Entry {
  std::string key;
  std::string value;             // Without blanks at either end.
  int line = 0;                  // Where the key stands, from 1.
  bool has_separator = false;    // "=" or ":" follows the key. A line without one is often stray text.
  std::string lost_backslashes;  // Each character of the value before which a lone backslash was dropped.

  friend bool operator==(const Entry&, const Entry&) = default;
};

// The reason gives the cure too, and quotes nothing from the file.
inline Error syntax_error(int line, const std::string& reason) {
  return {{.kind = ErrorKind::syntax, .line = line}, reason};
}

// Every entry in the order of the text, repeated keys included. Throws ErrorKind::syntax.
std::vector<Entry> parse(std::string_view text);
// parse() of a file. Throws ErrorKind::syntax, or Error naming the path if it is unreadable or too large.
std::vector<Entry> load(const std::string& path);
// The bytes of a file or pipe of at most `max_file_size`. Throws Error naming the path.
std::string read_file(const std::string& path);

// A line, with its line break, that parse() reads as this key and value.
std::string format_entry(std::string_view key, std::string_view value);

// The value of each key. Of repeated keys the last wins, as in Java.
std::map<std::string, std::string> to_map(const std::vector<Entry>& entries);

}  // namespace twinlog::properties
