#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "common/base/strong.h"

namespace twinlog {

using Offset = Position<struct OffsetTag>;
using BrokerId = Strong<struct BrokerIdTag, std::int32_t>;
using BrokerEpoch = Strong<struct BrokerEpochTag, std::int64_t>;  // One run of a node. It is random.
using LeaderEpoch = Strong<struct LeaderEpochTag, std::int32_t>;
using ProducerId = Strong<struct ProducerIdTag, std::int64_t>;
using ProducerEpoch = Strong<struct ProducerEpochTag, std::int16_t>;
using Sequence = Strong<struct SequenceTag, std::int32_t>;

// The sequence `count` records later. Sequences wrap from 2^31-1 to 0.
constexpr Sequence advance(Sequence sequence, std::int64_t count) {
  return Sequence{static_cast<std::int32_t>((sequence.value + count) & 0x7fffffff)};
}
// The records that it takes to advance from one sequence to another.
constexpr std::int64_t records_between(Sequence from, Sequence to) {
  return advance(to, -std::int64_t{from.value}).value;
}

// A topic's or a cluster's identity. All zeros means none.
struct Uuid {
  std::array<std::uint8_t, 16> bytes{};

  [[nodiscard]] bool known() const { return *this != Uuid{}; }
  friend auto operator<=>(const Uuid&, const Uuid&) = default;
};

struct TopicPartition {
  std::string topic;
  std::int32_t partition = 0;

  friend auto operator<=>(const TopicPartition&, const TopicPartition&) = default;
  static void fields(auto& m, auto& field) {
    field(m.topic);
    field(m.partition);
  }
};

// "orders-3", as Kafka writes it.
inline std::string to_string(const TopicPartition& name) {
  return name.topic + '-' + std::to_string(name.partition);
}

}  // namespace twinlog

template <>
struct std::hash<twinlog::TopicPartition> {
  std::size_t operator()(const twinlog::TopicPartition& name) const noexcept {
    return std::hash<std::string>{}(name.topic) + static_cast<std::size_t>(name.partition);
  }
};
