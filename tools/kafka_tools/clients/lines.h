#pragma once

// From text to records, as kafka-console-producer reads it.

#include "common/records/record.h"
#include "tools/kafka_tools/clients/format_keys.h"

namespace twinlog::mirror::pipes {

inline constexpr std::size_t max_line_size = 64 << 20;

// Cuts a stream into lines, without a leading byte-order mark and without the CR of a CRLF.
class LineSplitter {
 public:
  // Both end the life of the lines given so far.
  void add(std::string_view bytes);
  void finish();  // The rest is a line too.

  // Nothing until more is added. Throws Error for a line over the limit.
  std::optional<std::string_view> next();

 private:
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t searched_ = 0;
  bool is_first_ = true;
};

// Reads "[headers TAB][key TAB]value".
class LineParser {
 public:
  // Throws Error for separators that cannot be told apart.
  explicit LineParser(FormatKeys& keys);

  // Borrows from the line, and has no timestamp. Throws Error, which does not quote the line.
  [[nodiscard]] records::Record parse(std::string_view line) const;

 private:
  std::optional<std::string_view> take(std::string_view& text, const std::string& separator,
                                       std::string_view property) const;
  [[nodiscard]] std::optional<std::string_view> nullable(std::optional<std::string_view> text) const;

  bool has_key_;
  bool has_headers_;
  bool ignores_errors_;
  std::string key_separator_;
  std::string headers_delimiter_;
  std::string headers_separator_;
  std::string headers_key_separator_;
  std::optional<std::string> null_marker_;
};

}  // namespace twinlog::mirror::pipes
