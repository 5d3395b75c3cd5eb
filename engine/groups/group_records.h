#pragma once

// The records of __consumer_offsets, in Kafka's formats. A key starts with its type and a value with its
// version, both of 16 bits. A record without a value is a tombstone.

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/clock.h"
#include "common/base/ids.h"
#include "common/protocol/field.h"
#include "common/protocol/messages/streams_group_heartbeat.h"

namespace twinlog::engine {

// How one kind of record is laid out.
struct RecordLayout {
  std::int16_t key_type = 0;
  protocol::Version version = 0;  // The one written, and the newest that is read.
  protocol::Version flexible_since = 0;
};

struct GroupKey {
  std::string group;

  static void fields(auto& m, auto& field) { field(m.group); }
};

struct NameInGroupKey {
  std::string group;
  std::string name;  // A member's id, or a pattern.

  static void fields(auto& m, auto& field) { protocol::each(field, m.group, m.name); }
};

struct PartitionInGroupKey {
  std::string group;
  TopicPartition partition;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.group, m.partition.topic, m.partition.partition);
  }
};

struct CommittedOffset {
  static constexpr RecordLayout layout{.key_type = 1, .version = 4, .flexible_since = 4};
  using Key = PartitionInGroupKey;

  Offset offset;
  LeaderEpoch leader_epoch;
  std::string metadata;
  Timestamp commit_time = no_timestamp;
  Timestamp expiry_time = no_timestamp;  // Only old clients choose one. It is stored as version 1.
  Uuid topic_id;

  static void fields(auto& m, auto& field) {
    field(m.offset);
    field(m.leader_epoch, protocol::since(3));
    field(m.metadata);
    field(m.commit_time);
    field(m.expiry_time, protocol::between(1, 1));
    field(m.topic_id, protocol::tagged(0));
  }
};

// A classic group as of its last completed rebalance.
struct ClassicGeneration {
  static constexpr RecordLayout layout{.key_type = 2, .version = 3, .flexible_since = 4};
  using Key = GroupKey;

  struct Member {
    std::string id;
    std::optional<std::string> instance_id;
    std::string client_id;
    std::string client_host;
    std::int32_t rebalance_timeout_ms = -1;
    std::int32_t session_timeout_ms = 0;
    Bytes subscription;
    Bytes assignment;

    static void fields(auto& m, auto& field) {
      field(m.id);
      field(m.instance_id, protocol::since(3));
      field(m.client_id);
      field(m.client_host);
      field(m.rebalance_timeout_ms, protocol::since(1));
      field(m.session_timeout_ms);
      field(m.subscription);
      field(m.assignment);
    }
  };

  std::string protocol_type;
  std::int32_t generation = 0;
  std::optional<std::string> protocol_name;
  std::optional<std::string> leader;
  Timestamp state_time = no_timestamp;
  std::vector<Member> members;

  static void fields(auto& m, auto& field) {
    field(m.protocol_type);
    field(m.generation);
    field(m.protocol_name);
    field(m.leader);
    field(m.state_time, protocol::since(2));
    field(m.members);
  }
};

// These belong to groups of the consumer protocol.

struct GroupEpoch {
  static constexpr RecordLayout layout{.key_type = 3};
  using Key = GroupKey;

  std::int32_t epoch = 0;
  std::int64_t topics_hash = 0;  // Of the subscribed topics' ids and partition counts.

  static void fields(auto& m, auto& field) {
    field(m.epoch);
    field(m.topics_hash, protocol::tagged(0));
  }
};

// A protocol that a classic member offers, such as an assignor with its subscription.
struct OfferedProtocol {
  std::string name;
  Bytes metadata;

  friend bool operator==(const OfferedProtocol&, const OfferedProtocol&) = default;
  static void fields(auto& m, auto& field) { protocol::each(field, m.name, m.metadata); }
};

struct MemberMetadata {
  static constexpr RecordLayout layout{.key_type = 5};
  using Key = NameInGroupKey;

  struct Classic {
    std::int32_t session_timeout_ms = 0;
    std::vector<OfferedProtocol> protocols;

    friend bool operator==(const Classic&, const Classic&) = default;
    static void fields(auto& m, auto& field) { protocol::each(field, m.session_timeout_ms, m.protocols); }
  };

  std::optional<std::string> instance_id;
  std::optional<std::string> rack_id;
  std::string client_id;
  std::string client_host;
  std::vector<std::string> topics;  // Sorted.
  std::optional<std::string> pattern;
  std::int32_t rebalance_timeout_ms = -1;
  std::optional<std::string> assignor;
  std::optional<Classic> classic;  // Set for a member that still speaks the classic protocol.

  friend bool operator==(const MemberMetadata&, const MemberMetadata&) = default;
  static void fields(auto& m, auto& field) {
    field(m.instance_id);
    field(m.rack_id);
    field(m.client_id);
    field(m.client_host);
    field(m.topics);
    field(m.pattern);
    field(m.rebalance_timeout_ms);
    field(m.assignor);
    field(m.classic, protocol::tagged(0));
  }
};

struct TargetEpoch {
  static constexpr RecordLayout layout{.key_type = 6};
  using Key = GroupKey;

  std::int32_t epoch = 0;

  static void fields(auto& m, auto& field) { field(m.epoch); }
};

struct StoredPartitions {
  Uuid topic_id;
  std::vector<std::int32_t> partitions;
  std::optional<std::vector<std::int32_t>>
      epochs;  // In a current assignment: when each was handed to the member.

  static void fields(auto& m, auto& field) {
    field(m.topic_id);
    field(m.partitions);
    field(m.epochs, protocol::tagged(0));
  }
};

// What the assignor wants a member to have.
struct TargetMemberAssignment {
  static constexpr RecordLayout layout{.key_type = 7};
  using Key = NameInGroupKey;

  std::vector<StoredPartitions> topics;

  static void fields(auto& m, auto& field) { field(m.topics); }
};

enum class MemberState : std::int8_t {
  stable = 0,
  revoking = 1,  // It has yet to give some partitions up.
  awaiting = 2,  // Others have yet to give up some partitions of its target.
};

// What a member has now.
struct CurrentMemberAssignment {
  static constexpr RecordLayout layout{.key_type = 8};
  using Key = NameInGroupKey;

  std::int32_t epoch = 0;
  std::int32_t previous_epoch = 0;
  MemberState state = MemberState::stable;
  std::vector<StoredPartitions> assigned;
  std::vector<StoredPartitions> revoking;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.epoch, m.previous_epoch, m.state, m.assigned, m.revoking);
  }
};

struct PatternMatches {
  static constexpr RecordLayout layout{.key_type = 16};
  using Key = NameInGroupKey;

  std::vector<std::string> topics;    // Sorted.
  std::int64_t metadata_version = 0;  // Of the topics that were searched.
  Timestamp time = no_timestamp;

  static void fields(auto& m, auto& field) { protocol::each(field, m.topics, m.metadata_version, m.time); }
};

// These belong to streams groups.

struct StreamsEpoch {
  static constexpr RecordLayout layout{.key_type = 17};
  using Key = GroupKey;

  std::int32_t epoch = 0;
  std::int64_t inputs_hash = 0;  // Of the tasks, and the number of standby replicas.

  static void fields(auto& m, auto& field) { protocol::each(field, m.epoch, m.inputs_hash); }
};

struct StreamsMember {
  static constexpr RecordLayout layout{.key_type = 19};
  using Key = NameInGroupKey;

  std::optional<std::string> instance_id;
  std::optional<std::string> rack_id;
  std::string client_id;
  std::string client_host;
  std::int32_t rebalance_timeout_ms = -1;
  std::int32_t topology_epoch = 0;
  std::string process_id;
  std::optional<protocol::StreamsGroupHeartbeatRequest::Endpoint> endpoint;
  std::vector<protocol::StreamsGroupHeartbeatRequest::KeyValue> tags;

  friend bool operator==(const StreamsMember&, const StreamsMember&) = default;
  static void fields(auto& m, auto& field) {
    protocol::each(field, m.instance_id, m.rack_id, m.client_id, m.client_host, m.rebalance_timeout_ms,
                   m.topology_epoch, m.process_id, m.endpoint, m.tags);
  }
};

struct StreamsTargetEpoch : TargetEpoch {
  static constexpr RecordLayout layout{.key_type = 20};
};

struct StoredTasks {
  std::string subtopology_id;
  std::vector<std::int32_t> partitions;
  std::optional<std::vector<std::int32_t>> epochs;  // As in StoredPartitions.

  static void fields(auto& m, auto& field) {
    field(m.subtopology_id);
    field(m.partitions);
    field(m.epochs, protocol::tagged(0));
  }
};

struct TargetTasks {
  static constexpr RecordLayout layout{.key_type = 21};
  using Key = NameInGroupKey;

  std::vector<StoredTasks> active;
  std::vector<StoredTasks> standby;
  std::vector<StoredTasks> warmup;

  static void fields(auto& m, auto& field) { protocol::each(field, m.active, m.standby, m.warmup); }
};

struct CurrentTasks {
  static constexpr RecordLayout layout{.key_type = 22};
  using Key = NameInGroupKey;

  std::int32_t epoch = 0;
  std::int32_t previous_epoch = 0;
  std::int8_t state = 0;  // One above its MemberState.
  std::vector<StoredTasks> active;
  std::vector<StoredTasks> standby;
  std::vector<StoredTasks> warmup;
  std::vector<StoredTasks> revoking_active;
  std::vector<StoredTasks> revoking_standby;
  std::vector<StoredTasks> revoking_warmup;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.epoch, m.previous_epoch, m.state, m.active, m.standby, m.warmup,
                   m.revoking_active, m.revoking_standby, m.revoking_warmup);
  }
};

struct StreamsTopology : protocol::StreamsGroupHeartbeatRequest::Topology {
  static constexpr RecordLayout layout{.key_type = 23};
  using Key = GroupKey;
};

template <class Value>
struct Keyed {
  typename Value::Key key;
  std::optional<Value> value;
};

using GroupRecord =
    std::variant<Keyed<CommittedOffset>, Keyed<ClassicGeneration>, Keyed<GroupEpoch>, Keyed<MemberMetadata>,
                 Keyed<TargetEpoch>, Keyed<TargetMemberAssignment>, Keyed<CurrentMemberAssignment>,
                 Keyed<PatternMatches>, Keyed<StreamsEpoch>, Keyed<StreamsMember>, Keyed<StreamsTargetEpoch>,
                 Keyed<TargetTasks>, Keyed<CurrentTasks>, Keyed<StreamsTopology>>;

struct EncodedRecord {
  std::string key;
  std::optional<std::string> value;
};

EncodedRecord encode_group_record(const GroupRecord& record);
// Throws ErrorKind::malformed for damage, and for a type or a version that only a newer release writes.
GroupRecord decode_group_record(std::string_view key, std::optional<std::string_view> value);

}  // namespace twinlog::engine
