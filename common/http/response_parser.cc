#include "common/http/response_parser.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "common/base/error.h"
#include "common/config/values.h"

namespace twinlog::http {
namespace {

std::size_t read_number(std::string_view text, int base) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc{} || end != text.data() + text.size())
    throw Error(ErrorKind::malformed, "the response is not valid HTTP");
  return number;
}

}  // namespace

void ResponseParser::add(std::string_view bytes) {
  while (!bytes.empty() && !is_complete()) {
    if (part_ == Part::body || part_ == Part::open_body || part_ == Part::chunk) {
      take_body(bytes);
      continue;
    }
    const std::string_view piece = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
    bytes.remove_prefix(piece.size());
    line_ += piece;
    head_size_ += piece.size();
    if (head_size_ > max_head_size)
      throw Error(ErrorKind::malformed, "the response's headers exceed the limit of {} bytes", max_head_size);
    if (line_.ends_with('\n')) take_line(properties::trim(std::exchange(line_, {})));
  }
}

void ResponseParser::end() {
  if (part_ == Part::open_body) part_ = Part::done;
}

void ResponseParser::take_body(std::string_view& bytes) {
  const std::size_t size = std::min(left_, bytes.size());
  if (size > max_body_size_ - response_.body.size())
    throw Error(ErrorKind::malformed, "the response exceeds the limit of {} bytes", max_body_size_);
  response_.body += bytes.substr(0, size);
  bytes.remove_prefix(size);
  head_size_ = 0;
  left_ -= size;
  if (left_ == 0) part_ = part_ == Part::chunk ? Part::chunk_end : Part::done;
}

void ResponseParser::take_line(std::string_view line) {
  if (part_ == Part::status) {
    constexpr std::size_t code_at = std::string_view{"HTTP/1.1 "}.size();
    if (!line.starts_with("HTTP/1.") || line.size() < code_at + 3)
      throw Error(ErrorKind::malformed, "it does not respond in HTTP; check the port, and http or https");
    response_ = {.status = static_cast<int>(read_number(line.substr(code_at, 3), 10))};
    part_ = Part::header;
  } else if (part_ == Part::chunk_end) {
    if (!line.empty()) throw Error(ErrorKind::malformed, "the response is not valid HTTP");
    part_ = Part::chunk_size;
  } else if (part_ == Part::chunk_size) {
    left_ = read_number(properties::trim(line.substr(0, line.find(';'))), 16);
    part_ = left_ == 0 ? Part::done : Part::chunk;
  } else if (line.empty()) {
    begin_body();
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    response_.headers[properties::lower_case(line.substr(0, colon))] =
        properties::trim(line.substr(colon + 1));
  }
}

void ResponseParser::begin_body() {
  const auto length = response_.headers.find("content-length");
  if (response_.status / 100 == 1) {
    part_ = Part::status;
  } else if (response_.status == 204 || response_.status == 304) {
    part_ = Part::done;
  } else if (response_.headers.contains("transfer-encoding")) {
    part_ = Part::chunk_size;
  } else if (length != response_.headers.end()) {
    left_ = read_number(length->second, 10);
    part_ = left_ == 0 ? Part::done : Part::body;
  } else {
    left_ = std::numeric_limits<std::size_t>::max();
    part_ = Part::open_body;
  }
}

}  // namespace twinlog::http
