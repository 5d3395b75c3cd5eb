#include "tools/kafka_tools/clients/printer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "common/base/binary.h"
#include "common/config/problem.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror::pipes {
namespace {

using Decoding = Printer::Decoding;

constexpr auto deserializers = std::to_array<std::pair<std::string_view, Decoding>>({
    {"StringDeserializer", Decoding::text},
    {"ByteArrayDeserializer", Decoding::text},
    {"ShortDeserializer", Decoding::int16},
    {"IntegerDeserializer", Decoding::int32},
    {"LongDeserializer", Decoding::int64},
    {"DoubleDeserializer", Decoding::real},
});

Decoding decoding_of(FormatKeys& keys, const std::string& key) {
  const std::optional<std::string> java_class = keys.text(key);
  if (!java_class) return Decoding::text;
  std::vector<std::string> names;
  for (const auto& [name, decoding] : deserializers) {
    if (name == simple_class_name(*java_class)) return decoding;
    names.emplace_back(name);
  }
  throw Error("{}: Twinlog runs no Java classes, and knows only {}", key, join(names, " and "));
}

template <std::integral T>
T number_in(std::string_view bytes) {
  if (bytes.size() != sizeof(T))
    throw Error(ErrorKind::malformed, "a field has {} bytes where its deserializer needs {}", bytes.size(),
                sizeof(T));
  return load_big_endian<T>(bytes.data());
}

}  // namespace

Printer::Printer(FormatKeys& keys, bool for_terminal)
    : for_terminal_(for_terminal),
      prints_timestamp_(keys.flag("print.timestamp")),
      prints_partition_(keys.flag("print.partition")),
      prints_offset_(keys.flag("print.offset")),
      prints_headers_(keys.flag("print.headers")),
      prints_key_(keys.flag("print.key")),
      prints_value_(keys.flag("print.value", true)),
      key_separator_(keys.text("key.separator").value_or("\t")),
      line_separator_(keys.text("line.separator").value_or("\n")),
      headers_separator_(keys.text("headers.separator").value_or(",")),
      null_literal_(keys.text("null.literal").value_or("null")),
      key_decoding_(decoding_of(keys, "key.deserializer")),
      value_decoding_(decoding_of(keys, "value.deserializer")),
      header_decoding_(decoding_of(keys, "headers.deserializer")) {}

std::string Printer::text_of(std::optional<std::string_view> bytes, Decoding decoding) const {
  if (!bytes) return null_literal_;
  switch (decoding) {
    case Decoding::int16: return std::to_string(number_in<std::int16_t>(*bytes));
    case Decoding::int32: return std::to_string(number_in<std::int32_t>(*bytes));
    case Decoding::int64: return std::to_string(number_in<std::int64_t>(*bytes));
    case Decoding::real: return fmt::format("{:#}", std::bit_cast<double>(number_in<std::int64_t>(*bytes)));
    case Decoding::text: break;
  }
  if (!for_terminal_) return std::string{*bytes};
  std::string text;
  for (const char& byte : *bytes)
    text += byte == '\n' || byte == '\t' ? std::string{byte} : printable({&byte, 1});
  return text;
}

std::string Printer::headers_of(const records::Record& record) const {
  std::vector<std::string> headers;
  for (const records::Header& header : record.headers)
    headers.push_back(text_of(header.key, Decoding::text) + ':' + text_of(header.value, header_decoding_));
  return headers.empty() ? "NO_HEADERS" : fmt::format("{}", fmt::join(headers, headers_separator_));
}

std::string Printer::print(const records::Record& record, std::int32_t partition,
                           bool has_append_time) const {
  std::string line;
  bool has_fields = false;
  const auto add = [&](const std::string& field) {
    if (std::exchange(has_fields, true)) line += key_separator_;
    line += field;
  };
  if (prints_timestamp_) {
    const std::string_view kind = has_append_time ? "LogAppendTime" : "CreateTime";
    add(record.timestamp == no_timestamp ? "NO_TIMESTAMP"
                                         : fmt::format("{}:{}", kind, epoch_ms(record.timestamp)));
  }
  if (prints_partition_) add(fmt::format("Partition:{}", partition));
  if (prints_offset_) add(fmt::format("Offset:{}", record.offset.value));
  if (prints_headers_) add(headers_of(record));
  if (prints_key_) add(text_of(record.key, key_decoding_));
  if (prints_value_) add(text_of(record.value, value_decoding_));
  if (has_fields) line += line_separator_;
  return line;
}

}  // namespace twinlog::mirror::pipes
