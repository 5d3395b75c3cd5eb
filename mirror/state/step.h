#pragma once

// A switch is a failover, a failback, or another command that changes which site a topic is live on. It goes
// in steps. A step is stored before it is carried out, together with the records that carry it out and those
// that undo the switch, so that any process can end a switch whose command has died. No I/O.

#include <optional>
#include <string>
#include <vector>

#include "common/client/partition_io.h"
#include "mirror/state/event.h"
#include "mirror/state/write_order.h"

namespace twinlog::mirror {

using StepNumber = Strong<struct StepNumberTag, std::int64_t>;
using Messages = std::vector<client::Message>;

// Of the steps with the highest number, the first in the topic counts. So a step that was decided from an
// outdated state has no effect.
struct Step {
  StepNumber number{0};
  Incarnation write;  // Differs for each try, so that compaction keeps the order.

  Incarnation id;
  Incarnation holder;          // The process that carries the switch on. Unknown while there is none.
  Event event;                 // Once its result is `done`, the switch can only be finished.
  std::int64_t completed = 0;  // Switches, of all time.
  EraNumber era{0};

  // Its records count as decided then, whoever writes them and however late. Those that undo count a
  // millisecond later.
  WriteVersion decided{Offset{0}, Timestamp{}};
  Incarnation author;
  std::int32_t record_pieces = 0;
  std::int32_t undo_pieces = 0;

  [[nodiscard]] bool is_open() const { return holder.known(); }
  [[nodiscard]] bool is_committed() const { return event.result == Event::Result::done; }
  [[nodiscard]] WriteVersion undo_version() const { return {decided.read_to, decided.time + Duration{1}}; }

  // The first two are in the record's key.
  static void fields(auto& m, auto& field) {
    field(m.id);
    field(m.holder);
    field(m.event);
    field(m.completed);
    field(m.era);
    field(m.decided.read_to);
    field(m.decided.time);
    field(m.author);
    field(m.record_pieces);
    field(m.undo_pieces);
  }
};

struct PieceName {
  Timestamp time;
  Incarnation author;
  std::int32_t index = 0;

  friend auto operator<=>(const PieceName&, const PieceName&) = default;
};

// Records for the reverse flow's state. They wait in this flow's state until the source has them.
struct ReverseRecords {
  Offset read_to;  // In the reverse flow's state topic, when they were decided.
  Bytes piece;

  static void fields(auto& m, auto& field) {
    field(m.read_to);
    field(m.piece);
  }
};

// What a step writes to the flow's state, and to that of its reverse flow.
struct StepRecords {
  Messages flow;
  Messages reverse;

  void add(StepRecords more);
};

// In pieces that any broker accepts.
std::vector<Bytes> pack_messages(const Messages& messages);
// Throws Malformed.
Messages unpack_messages(const Bytes& piece);

inline void add_messages(Messages& messages, const Messages& more) {
  messages.insert(messages.end(), more.begin(), more.end());
}

}  // namespace twinlog::mirror
