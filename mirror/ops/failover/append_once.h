#pragma once

// Writing records to a partition once, however often the writer is killed, and though one that was given up
// on may wake. Each record says where it came from, so the partition itself shows how far the writing has
// come. All writers use one producer id, so the broker lets only one of them fill each sequence.

#include <functional>

#include "mirror/ops/status/origin_headers.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

struct Destination {
  FlowContext& into;  // Its target has the partition.
  TopicPartition partition;
  WriteStart start;
  // A header that tells these records from others in the partition. It holds the time.
  std::string_view mark;
  Timestamp time;

  // Unknown for a record without the mark.
  [[nodiscard]] Offset origin_of(const records::Record& record) const {
    return origin_under(record, mark, time);
  }
};

// Returns false to stop. The record's offset is its origin.
using RecordVisitor = std::function<bool(const records::Record&)>;
// Shows the records whose origin is `from` or later, in order.
using RecordSource = std::function<Task<>(Offset from, RecordVisitor visit)>;

// Takes a new producer id and the partition's end. Store it before the first write.
Task<WriteStart> start_writing(FlowContext& into, TopicPartition partition);
// The origin after that of the last record which has landed, or else `from`.
Task<Offset> written_end(const Destination& destination, Offset from);

struct Appended {
  Offset written_end;
  Offset landed_end;  // In the partition, after the last of them. Unknown if there is none.
};
// Appends those of the records from `from` on that have not landed, with the mark and their origin as
// headers.
Task<Appended> append_once(const Destination& destination, Offset from, RecordSource read);

}  // namespace twinlog::mirror
