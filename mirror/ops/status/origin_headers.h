#pragma once

// The headers by which a rescued or replayed record says where it came from. No I/O.

#include "common/base/clock.h"
#include "common/records/record.h"

namespace twinlog::mirror {

inline constexpr std::string_view origin_offset_header = "twinlog.origin.offset";
inline constexpr std::string_view replay_header = "twinlog.replayed";

// The offset in the header before `mark`, if that holds the time. A record that is rescued again has several.
Offset origin_under(const records::Record& record, std::string_view mark, Timestamp time);

}  // namespace twinlog::mirror
