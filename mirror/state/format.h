#pragma once

// The records of the state topic, as docs/state-format.md describes them.

#include <optional>
#include <string>
#include <vector>

#include "common/client/partition_io.h"
#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"
#include "common/records/record.h"
#include "mirror/state/link_progress.h"
#include "mirror/state/slots.h"

namespace twinlog::mirror::stored {

// Only eras are written in the newest format. A reader of the first refuses them, and so never runs a flow
// whose switches it does not understand.
inline constexpr std::int16_t first_format = 1;
inline constexpr std::int16_t format_version = 2;
inline constexpr protocol::Format format{.version = format_version, .flexible = true};

enum class Kind : std::int8_t {
  origin = 1,
  progress = 2,
  chunk = 3,
  our_commit = 4,
  our_configs = 5,
  reset = 6,
  claim = 7,
  pause = 8,
  promotion = 9,
  switch_offsets = 10,
  own_topic = 11,
  route = 12,
  reversal = 13,
  reversed = 14,
  seed = 15,
  seed_piece = 16,
  acknowledgement = 17,
  stall = 18,
  drill = 19,
  verification = 20,
  synced_topic = 21,
  group_offset = 22,
  source_end = 23,
  lag_round = 24,
  first_start = 25,
  step = 26,
  step_piece = 27,
  undelivered = 28,
  event = 29,
  era = 30,
  fence = 31,
  rescue = 32,
  group_left = 33,
  source_acls = 34,
  our_acl = 35,
  our_quota = 36,
  share_group = 37,
  registry_mode = 38,
  topic_schemas = 39,
  schema_id = 40,
  gateway_era = 41,
  client_offsets = 42,
  gateway_hold = 43,
  gateway_report = 44,
  transactional_id = 45,
};

// One layout serves every kind, which leaves the fields that it has no use for empty.
struct Key {
  Kind kind{};
  TopicPartition partition;
  std::string group;
  std::int64_t number = 0;
  Generation generation{0};

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.kind, m.partition.topic, m.partition.partition, m.group, m.number, m.generation);
  }
};

// Chunks of an offset map that were written in one generation.
struct ChunkRange {
  std::int64_t first = 0;
  std::int64_t end = 0;
  Generation generation;

  static void fields(auto& m, auto& field) { protocol::each(field, m.first, m.end, m.generation); }
};

struct Link {
  LinkPosition position;
  std::vector<ChunkRange> chunks;
  Bytes open_chunk;

  static void fields(auto& m, auto& field) { protocol::each(field, m.position, m.chunks, m.open_chunk); }
};

std::string encode_key(const Key& key);
// Nothing for a record that Twinlog did not write. Throws Error for one of a newer format.
std::optional<Key> decode_key(const records::Record& record);

inline std::string encode(const auto& value) { return protocol::encode(value, format); }
template <class T>
T decode(std::string_view bytes) {
  return protocol::decode<T>(Bytes{std::string{bytes}}, format);
}

client::Message message(const Key& key, const auto& value) { return {encode_key(key), encode(value)}; }

template <class T>
client::Message message(const Key& key, const std::optional<T>& value) {
  return value ? message(key, *value) : client::Message{encode_key(key)};
}

// No value is a tombstone.
template <class Map>
void set_or_erase(Map& map, const typename Map::key_type& key, std::optional<std::string_view> value) {
  if (value) {
    map[key] = decode<typename Map::mapped_type>(*value);
  } else {
    map.erase(key);
  }
}

}  // namespace twinlog::mirror::stored
