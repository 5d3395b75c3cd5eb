#include "mirror/ops/verify/differences.h"

#include <fmt/format.h>

#include <algorithm>

namespace twinlog::mirror {

void Tally::report(Difference::Kind kind, LinkSide side, Offset offset, std::string_view note) {
  ++different;
  if (is_in_a_range_ && ranges.back().kind == kind && ranges.back().note == note) {
    ranges.back().last = offset;
    ++ranges.back().records;
    return;
  }
  is_in_a_range_ = ranges.size() < most_ranges;
  if (is_in_a_range_) ranges.push_back({kind, side, offset, offset, 1, std::string{note}});
}

void Tally::report(Difference range) {
  different += range.records;
  end_range();
  if (ranges.size() < most_ranges) ranges.push_back(std::move(range));
}

void Tally::report_damage(LinkSide side, const records::BatchHeader& header, std::string_view cause) {
  report({Difference::Kind::damaged, side, header.base_offset, header.end_offset() - 1,
          std::max(header.record_count, 1), std::string{cause}});
}

void Tally::name_key(Offset offset, std::string_view key) {
  if (keys.size() >= most_keys) return;
  std::string text;
  for (const char letter : key.substr(0, UndeletedKey::most_bytes)) {
    const bool is_plain = letter >= ' ' && letter <= '~' && letter != '\\';
    text += is_plain ? std::string(1, letter) : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  if (key.size() > UndeletedKey::most_bytes) text += "\\...";
  keys.push_back({offset, std::move(text)});
}

void Tally::add(const Tally& other) {
  identical += other.identical;
  unopened += other.unopened;
  accounted += other.accounted;
  unchecked += other.unchecked;
  different += other.different;
  end_range();
  for (const Difference& range : other.ranges) {
    const auto overlapping = std::ranges::find_if(ranges, [&](const Difference& known) {
      return known.kind == range.kind && known.side == range.side && known.note == range.note &&
             known.first <= range.last && range.first <= known.last;
    });
    if (overlapping != ranges.end()) {
      overlapping->first = std::min(overlapping->first, range.first);
      overlapping->last = std::max(overlapping->last, range.last);
      overlapping->records += range.records;
    } else if (ranges.size() < most_ranges) {
      ranges.push_back(range);
    }
  }
  keys.insert(keys.end(), other.keys.begin(), other.keys.end());
  if (keys.size() > most_keys) keys.resize(most_keys);
}

}  // namespace twinlog::mirror
