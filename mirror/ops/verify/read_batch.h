#pragma once

#include "common/base/error.h"
#include "common/records/record_reader.h"

namespace twinlog::mirror {

// A batch of one of a link's partitions, with what is known of its writer.
struct ReadBatch {
  enum class Origin : std::uint8_t {
    unknown,
    this_link,
    // On the source, a copy of the target's own records. On the target, perhaps another rightful writer's.
    elsewhere,
    aborted,
  };

  records::Batch batch;
  Origin origin = Origin::unknown;
};

// Shows `visit` the records as far as they can be read. Returns what damage it met, if any.
std::string visit_undamaged(const records::Batch& batch, const auto& visit) {
  if (!batch.crc_matches()) return "its CRC does not match";
  try {
    records::RecordReader reader{batch, records::Unpacking::in_pieces};
    while (records::Record* record = reader.next()) visit(*record);
  } catch (const Error& damage) {
    return damage.what();
  }
  return {};
}

}  // namespace twinlog::mirror
