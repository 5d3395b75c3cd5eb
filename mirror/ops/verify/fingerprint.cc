#include "mirror/ops/verify/fingerprint.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

std::size_t with_field(std::size_t hash, std::optional<std::string_view> field) {
  constexpr std::size_t odd_multiplier = 0x9e3779b97f4a7c15;
  const std::size_t product = (hash ^ (field ? hash_of_key(*field) : 1)) * odd_multiplier;
  return product ^ (product >> 32);
}

Timestamp kept_time(Timestamp time) {
  // Twinlog once wrote 1 for a timestamp of 0.
  return epoch_ms(time) == 0 ? time + Duration{1} : std::max(time, no_timestamp);
}

}  // namespace

std::size_t hash_of_key(std::string_view key) { return std::hash<std::string_view>{}(key); }

Fingerprint::Fingerprint(const records::Record& record, bool is_stamped) : is_tombstone(!record.value) {
  std::size_t hash = with_field(with_field(0, record.key), record.value);
  for (const records::Header& header : record.headers)
    hash = with_field(with_field(hash, header.key), header.value);
  contents = {hash, is_stamped ? no_timestamp : kept_time(record.timestamp)};
  if (record.key) key = hash_of_key(*record.key);
}

}  // namespace twinlog::mirror
