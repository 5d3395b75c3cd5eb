#include "tools/kafka_tools/clients/lines.h"

#include <fmt/format.h>

#include <set>

namespace twinlog::mirror::pipes {

void LineSplitter::add(std::string_view bytes) {
  buffer_.erase(0, start_);
  searched_ -= start_;
  start_ = 0;
  buffer_ += bytes;
}

void LineSplitter::finish() {
  if (start_ < buffer_.size() && !buffer_.ends_with('\n')) add("\n");
}

std::optional<std::string_view> LineSplitter::next() {
  constexpr std::string_view byte_order_mark = "\ufeff";
  const std::size_t end = std::min(buffer_.find('\n', searched_), buffer_.size());
  searched_ = end;
  if (end - start_ > max_line_size) throw Error("it is longer than the limit of {} bytes", max_line_size);
  if (end == buffer_.size()) return std::nullopt;
  std::string_view line = std::string_view{buffer_}.substr(start_, end - start_);
  searched_ = start_ = end + 1;
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (std::exchange(is_first_, false) && line.starts_with(byte_order_mark))
    line.remove_prefix(byte_order_mark.size());
  return line;
}

LineParser::LineParser(FormatKeys& keys)
    : has_key_(keys.flag("parse.key")),
      has_headers_(keys.flag("parse.headers")),
      ignores_errors_(keys.flag("ignore.error")),
      key_separator_(keys.text("key.separator").value_or("\t")),
      headers_delimiter_(keys.text("headers.delimiter").value_or("\t")),
      headers_separator_(keys.text("headers.separator").value_or(",")),
      headers_key_separator_(keys.text("headers.key.separator").value_or(":")),
      null_marker_(keys.text("null.marker")) {
  std::set<std::string> separators{headers_delimiter_, headers_separator_, headers_key_separator_};
  if (separators.size() < 3)
    throw Error("headers.delimiter, headers.separator and headers.key.separator must all differ");
  separators.insert(key_separator_);
  if (separators.contains("")) throw Error("a separator in --property is empty");
  if (null_marker_ && separators.contains(*null_marker_))
    throw Error("null.marker must differ from every separator");
}

std::optional<std::string_view> LineParser::take(std::string_view& text, const std::string& separator,
                                                 std::string_view property) const {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) {
    if (ignores_errors_) return std::nullopt;
    throw Error("it lacks the {} {:?}; set another with --property, or ignore.error=true", property,
                separator);
  }
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(at + separator.size());
  return taken;
}

std::optional<std::string_view> LineParser::nullable(std::optional<std::string_view> text) const {
  return text == null_marker_ ? std::nullopt : text;
}

records::Record LineParser::parse(std::string_view line) const {
  records::Record record;
  const auto headers =
      has_headers_ ? nullable(take(line, headers_delimiter_, "headers.delimiter")) : std::nullopt;
  if (headers && !headers->empty()) {
    for (std::string_view header : admin::split(*headers, headers_separator_)) {
      const std::optional<std::string_view> key =
          take(header, headers_key_separator_, "headers.key.separator");
      if (key && !nullable(key)) throw Error("a header's key cannot be the null.marker");
      record.headers.push_back(key ? records::Header{*key, nullable(header)} : records::Header{header});
    }
  }
  if (has_key_) record.key = nullable(take(line, key_separator_, "key.separator"));
  record.value = nullable(line);
  return record;
}

}  // namespace twinlog::mirror::pipes
