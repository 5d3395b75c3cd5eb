#pragma once

#include <map>
#include <optional>

#include "common/records/record.h"

namespace twinlog::mirror {

// What is kept of a record while its counterpart is looked for.
struct Fingerprint {
  // A hash of key, value and headers, and the timestamp. A copy need not keep a timestamp that is absent.
  using Contents = std::pair<std::size_t, Timestamp>;

  // `is_stamped` says that the record is a copy whose timestamp the target has set.
  Fingerprint(const records::Record& record, bool is_stamped);

  Contents contents;
  std::optional<std::size_t> key;
  bool is_tombstone = false;
};

std::size_t hash_of_key(std::string_view key);

// The first entry that can be the original or the copy of a record with these contents, or the end.
template <class Value>
auto find_counterpart(std::multimap<Fingerprint::Contents, Value>& entries, Fingerprint::Contents contents) {
  const auto [hash, time] = contents;
  const auto exact = entries.lower_bound(contents);
  if (exact != entries.end() && exact->first == contents) return exact;
  const auto earliest = entries.lower_bound({hash, no_timestamp});
  const bool fits = earliest != entries.end() && earliest->first.first == hash &&
                    (time == no_timestamp || earliest->first.second == no_timestamp);
  return fits ? earliest : entries.end();
}

// The records that one pass over a link keeps in memory. A record and its copy are in the same sample.
struct HashSample {
  std::size_t count = 1;  // Of samples that together hold all records.
  std::size_t index = 0;

  [[nodiscard]] bool holds(const Fingerprint& print) const { return print.contents.first % count == index; }
};

}  // namespace twinlog::mirror
