#include "mirror/ops/status/origin_headers.h"

#include "common/config/values.h"

namespace twinlog::mirror {

Offset origin_under(const records::Record& record, std::string_view mark, Timestamp time) {
  const auto number_in = [](const records::Header& header) {
    return properties::parse_integer(header.value.value_or(""));
  };
  const auto found =
      std::ranges::find(record.headers.rbegin(), record.headers.rend(), mark, &records::Header::key);
  if (found == record.headers.rend() || number_in(*found) != epoch_ms(time)) return {};
  const auto origin =
      std::ranges::find(found, record.headers.rend(), origin_offset_header, &records::Header::key);
  return origin == record.headers.rend() ? Offset{} : Offset{number_in(*origin).value_or(-1)};
}

}  // namespace twinlog::mirror
