#pragma once

// What operators have done to a flow, as `twinlog history` lists it.

#include <string>
#include <string_view>
#include <vector>

#include "common/base/clock.h"
#include "common/protocol/field.h"
#include "mirror/model/topic_overrides.h"
#include "mirror/state/slots.h"

namespace twinlog::mirror {

// The numbers are stored.
enum class Operation : std::int8_t {
  pause = 1,
  resume,
  skip,
  reset,
  failover,
  undo,
  reverse,
  failback,
  replay,
  dismiss,
  retire
};

struct Event {
  enum class Result : std::int8_t { under_way = 0, done = 1, failed = 2 };
  static constexpr std::size_t kept = 10'000;

  Operation operation{};
  bool forced = false;
  std::string user;
  std::string host;
  std::vector<std::string> topics;  // Patterns.
  Timestamp started = no_timestamp;
  Incarnation id;
  Timestamp ended = no_timestamp;
  Result result{};
  std::string detail;
  EraNumber era;  // The one that it began, if any.
  Offset entry;   // Where the record first lay in the state topic; not stored.

  // As it is typed, such as "failover --force".
  [[nodiscard]] std::string command() const;
  // "`twinlog failover` by ops on host1"
  [[nodiscard]] std::string title() const;

  static void fields(auto& m, auto& field) {
    field(m.operation);
    field(m.forced);
    field(m.user);
    field(m.host);
    field(m.topics);
    field(m.started);
    field(m.id);
    field(m.ended);
    field(m.result);
    field(m.detail);
    field(m.era);
  }
};

std::string_view name(Operation operation);
std::string_view name(Event::Result result);

}  // namespace twinlog::mirror
