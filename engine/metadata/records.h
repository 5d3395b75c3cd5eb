#pragma once

// The changes that the metadata log holds. A record is stored as one byte for its kind, which is its index in
// MetadataRecord, and then its fields() as in a flexible version of Kafka's protocol: compact strings and
// arrays, and tagged fields at the end of each structure. The protocol's enumerations keep their numbers.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/base/bytes.h"
#include "common/protocol/enums.h"
#include "engine/metadata/nodes.h"
#include "engine/metadata/topic.h"

namespace twinlog::engine {

struct Acl {
  protocol::ResourceType resource_type{};
  protocol::PatternType pattern_type{};
  std::string resource_name;
  std::string principal;
  std::string host;
  protocol::AclOperation operation{};
  protocol::AclPermission permission{};

  friend auto operator<=>(const Acl&, const Acl&) = default;
  static void fields(auto& m, auto& field) {
    protocol::each(field, m.resource_type, m.pattern_type, m.resource_name, m.principal, m.host, m.operation,
                   m.permission);
  }
};

struct ConfigResource {
  protocol::ConfigResourceType type{};
  std::string name;  // For a broker, its id; empty for the defaults of all brokers.

  friend auto operator<=>(const ConfigResource&, const ConfigResource&) = default;
  static void fields(auto& m, auto& field) { protocol::each(field, m.type, m.name); }
};

struct ScramUser {
  std::string name;
  std::int8_t mechanism = 0;  // 1 is SCRAM-SHA-256 and 2 is SCRAM-SHA-512.

  friend auto operator<=>(const ScramUser&, const ScramUser&) = default;
  static void fields(auto& m, auto& field) { protocol::each(field, m.name, m.mechanism); }
};

// What checks a password, without revealing it.
struct ScramKeys {
  std::string salt;
  std::string stored_key;
  std::string server_key;
  std::int32_t iterations = 0;

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.salt, m.stored_key, m.server_key, m.iterations);
  }
};

// Creates the topic if it is new.
struct PartitionsAdded {
  std::string topic;
  Uuid id;
  std::vector<PartitionRegistration> partitions;
  Uuid adopts;
  std::vector<RemovedReplica> removed_replicas;  // Only in a snapshot.

  static void fields(auto& m, auto& field) {
    field(m.topic);
    field(m.id);
    field(m.partitions);
    field(m.adopts, protocol::tagged(0));
    field(m.removed_replicas, protocol::tagged(1));
  }
};

struct TopicRemoved {
  std::string topic;

  static void fields(auto& m, auto& field) { field(m.topic); }
};

struct ConfigChanged {
  ConfigResource resource;
  std::string key;
  std::optional<std::string> value;  // Nothing removes the key.

  static void fields(auto& m, auto& field) { protocol::each(field, m.resource, m.key, m.value); }
};

struct AclChanged {
  Acl acl;
  bool present = false;

  static void fields(auto& m, auto& field) { protocol::each(field, m.acl, m.present); }
};

struct CredentialChanged {
  ScramUser user;
  std::optional<ScramKeys> keys;  // Nothing removes the credential.

  static void fields(auto& m, auto& field) { protocol::each(field, m.user, m.keys); }
};

// Ids below `end` may be in use.
struct ProducerIdsReserved {
  ProducerId end;
  BrokerId holder;  // Of the last block. It also keeps two nodes' requests for that one from looking alike.

  static void fields(auto& m, auto& field) {
    field(m.end);
    field(m.holder, protocol::tagged(0));
  }
};

struct PartitionChanged {
  TopicPartition name;
  PartitionRegistration registration;

  static void fields(auto& m, auto& field) { protocol::each(field, m.name, m.registration); }
};

struct ClusterCreated {
  ClusterIdentity identity;
  std::int32_t recoveries = 0;       // From a lost majority. Each may have dropped the latest changes.
  std::vector<Uuid> deleted_topics;  // Only in a snapshot. Oldest first.

  static void fields(auto& m, auto& field) {
    field(m.identity);
    field(m.recoveries);
    field(m.deleted_topics, protocol::tagged(0));
  }
};

struct BrokerChanged {
  BrokerId id;
  std::optional<BrokerRegistration> registration;  // Nothing removes the broker.

  static void fields(auto& m, auto& field) { protocol::each(field, m.id, m.registration); }
};

struct ControllerChanged {
  BrokerId id;
  std::optional<Address> address;  // Nothing removes the controller.

  static void fields(auto& m, auto& field) { protocol::each(field, m.id, m.address); }
};

// Names the active controller.
struct ControllerElected {
  BrokerId id;
  LeaderEpoch epoch{0};

  static void fields(auto& m, auto& field) { protocol::each(field, m.id, m.epoch); }
};

// Whom a client quota applies to. At least one part is set, and an empty one stands for the default.
struct QuotaEntity {
  std::optional<std::string> user;
  std::optional<std::string> client_id;

  friend auto operator<=>(const QuotaEntity&, const QuotaEntity&) = default;

  static void fields(auto& m, auto& field) { protocol::each(field, m.user, m.client_id); }
};

enum class QuotaType : std::int8_t { produce, fetch, request };

struct QuotaChanged {
  QuotaEntity entity;
  QuotaType type{};
  double limit = 0;  // Zero removes it.

  static void fields(auto& m, auto& field) { protocol::each(field, m.entity, m.type, m.limit); }
};

// A record is stored with its index here, so new kinds go at the end.
using MetadataRecord = std::variant<PartitionsAdded, TopicRemoved, ConfigChanged, AclChanged,
                                    CredentialChanged, ProducerIdsReserved, PartitionChanged, ClusterCreated,
                                    BrokerChanged, ControllerChanged, ControllerElected, QuotaChanged>;
using MetadataRecords = std::vector<MetadataRecord>;

std::string encode_records(const MetadataRecords& records);
// Throws ErrorKind::malformed.
MetadataRecords decode_records(Bytes bytes);

}  // namespace twinlog::engine
