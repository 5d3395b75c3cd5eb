#pragma once

// The records of the state topic. docs/internals/formats.md has the rules that they follow.
//
// A key is its format in 16 bits, and then a Key. Later formats keep that layout, which tells their records
// from foreign ones. A value is the fields() of its type, as in a flexible version of Kafka's protocol. An
// unknown offset or id is -1.
//
// An entry of an offset map is three unsigned varints: its source and target offsets, each less the end of
// the entry before it in the same chunk, and twice its count, plus one if a hole follows. A link's map is the
// chunks that its Link names, in order, and then that one's open chunk.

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

// Each comment gives the fields of Key that the kind uses, if any, and after a colon its value.
enum class Kind : std::int8_t {
  // The source's cluster id, as plain bytes.
  origin = 1,
  // Source partition, generation: Link.
  progress = 2,
  // Source partition, its number, generation: 256 entries of the offset map, as plain bytes.
  chunk = 3,
  // Target partition, group: the offset that group sync committed, and the one before it while the outcome is
  // unknown.
  our_commit = 4,
  // Target topic: the overrides that config sync made. It counts until the topic has a synced_topic.
  our_configs = 5,
  // Source partition: Reset.
  reset = 6,
  // The slot as partition, the claimant as number, generation: Claim.
  claim = 7,
  // Patterns as group, one a line: a bool. The last that matches a topic counts.
  pause = 8,
  // Patterns likewise, or a source topic, which beats them: Promotion.
  promotion = 9,
  // Source partition: SwitchOffsets. Only format 1 wrote it.
  switch_offsets = 10,
  // Target topic: the sum of its partitions' ends at the failover.
  own_topic = 11,
  // Source topic: Route.
  route = 12,
  // The opposite flow's `topics` and `topics.exclude`, and its failover's patterns. Tag 0 lists patterns,
  // oldest first, each with a bool for failed back.
  reversal = 13,
  // A bool: whether the workers run the opposite flow too.
  reversed = 14,
  // Source partition: SeedHead. It replaces any progress that has not obeyed it.
  seed = 15,
  // Source partition, its number: up to 4,096 entries of the seed's map, as plain bytes.
  seed_piece = 16,
  // The worker as group: Acknowledgement.
  acknowledgement = 17,
  // Source partition: Stall.
  stall = 18,
  // Its start as number: DrillRecord.
  drill = 19,
  // Source partition: Verification.
  verification = 20,
  // Target topic: SyncedTopic.
  synced_topic = 21,
  // Source partition, group: GroupOffset, if the copy has several writers.
  group_offset = 22,
  // Source partition: SourceEnd.
  source_end = 23,
  // The first slot as partition: LagRound.
  lag_round = 24,
  // Source topic: FirstStart.
  first_start = 25,
  // A random number, and its StepNumber as generation: Step.
  step = 26,
  // Its index as partition, the step's time as number, its author as generation: bytes with an array of
  // records, each a key, a bool for whether it has a value, and the value.
  step_piece = 27,
  // Likewise: ReverseRecords.
  undelivered = 28,
  // Its start as number, its id as generation: Event.
  event = 29,
  // Source topic, the era as number: TopicEra.
  era = 30,
  // Topic, the side as generation: Fence.
  fence = 31,
  // Partition, the switch's time as number, the side as generation: Rescue.
  rescue = 32,
  // Source topic, group: the Side that it is still on.
  group_left = 33,
  // A resource's name as group and type as number: its ACLs, with the fields of CreateAcls.
  source_acls = 34,
  // Such an ACL as group: a bool for whether Twinlog made it on the target.
  our_acl = 35,
  // A QuotaName as group: the float64 value that Twinlog set.
  our_quota = 36,
  // Group: an array of its settings, each a key and a value.
  share_group = 37,
  // The subject as group: the mode that it had before import mode, or an empty string.
  registry_mode = 38,
  // Source topic: TopicSchemas.
  topic_schemas = 39,
  // The source's id as number: MappedSchema.
  schema_id = 40,
  // The era as number: GatewayEra.
  gateway_era = 41,
  // Partition, the piece's number, the era as generation: the ids of a GatewayPartition, its cut and the
  // clients' offset there, and bytes with up to 10,000 entries of its map. Two eras are kept.
  client_offsets = 42,
  // GatewayHold.
  gateway_hold = 43,
  // The gateway as group: GatewayReport.
  gateway_report = 44,
  // That id as group: TransactionalIdOwner.
  transactional_id = 45,
  // Group: true, if it commits leader epochs that are not those of the records it has read.
  stale_epochs = 46,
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
