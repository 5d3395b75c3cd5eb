#pragma once

#include "common/protocol/field.h"
#include "engine/log/segment.h"

namespace twinlog::engine {

// The slice as a response carries it: straight from its file, unless a copy costs less than a sendfile.
inline protocol::Records to_records(const Slice& slice) {
  constexpr std::int64_t smallest_file_range = 8192;
  if (slice.size < smallest_file_range || !slice.file || slice.file->descriptor() < 0)
    return {.bytes = slice.read()};
  const FileRange range{slice.file, slice.file->descriptor(), slice.position,
                        static_cast<std::size_t>(slice.size)};
  return {.files = {range}};
}

}  // namespace twinlog::engine
