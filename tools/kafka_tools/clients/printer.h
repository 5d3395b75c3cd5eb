#pragma once

// From records to text, as kafka-console-consumer prints them.

#include "common/records/record.h"
#include "tools/kafka_tools/clients/format_keys.h"

namespace twinlog::mirror::pipes {

class Printer {
 public:
  enum class Decoding : std::uint8_t { text, int16, int32, int64, real };

  // For a terminal, control characters in records are escaped. Throws Error for a deserializer that it lacks.
  Printer(FormatKeys& keys, bool for_terminal);

  // Throws ErrorKind::malformed if a field is not of its deserializer's size.
  [[nodiscard]] std::string print(const records::Record& record, std::int32_t partition,
                                  bool has_append_time) const;

 private:
  [[nodiscard]] std::string text_of(std::optional<std::string_view> bytes, Decoding decoding) const;
  [[nodiscard]] std::string headers_of(const records::Record& record) const;

  bool for_terminal_;
  bool prints_timestamp_;
  bool prints_partition_;
  bool prints_offset_;
  bool prints_headers_;
  bool prints_key_;
  bool prints_value_;
  std::string key_separator_;
  std::string line_separator_;
  std::string headers_separator_;
  std::string null_literal_;
  Decoding key_decoding_;
  Decoding value_decoding_;
  Decoding header_decoding_;
};

}  // namespace twinlog::mirror::pipes
