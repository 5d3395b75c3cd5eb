#pragma once

#include <map>
#include <set>

#include "common/base/low_replication.h"
#include "engine/metadata/records.h"

namespace twinlog::engine {

// The cluster's metadata after some prefix of its log.
// Pointers into it last until the next change, so never keep one across a co_await.
class MetadataImage {
 public:
  using Overrides = std::map<std::string, std::string>;
  using Quotas = std::map<QuotaEntity, std::map<QuotaType, double>>;

  static constexpr std::size_t max_deleted_topics = 10'000;

  // Used both live and in recovery. Throws ErrorKind::malformed for a record that does not fit.
  void apply(const MetadataRecord& record);
  // Becomes what the records of a snapshot describe.
  void replace(const MetadataRecords& snapshot);
  // The fewest records that rebuild this image.
  [[nodiscard]] MetadataRecords snapshot() const;

  // Null if there is none.
  [[nodiscard]] const Topic* find_topic(std::string_view name) const;
  [[nodiscard]] const Topic* find_topic(const Uuid& id) const;
  [[nodiscard]] const std::map<std::string, Topic, std::less<>>& topics() const { return topics_; }
  [[nodiscard]] std::int64_t partition_count() const { return partition_count_; }

  [[nodiscard]] const PartitionRegistration* find_partition(const TopicPartition& name) const;
  // True only for the latest `max_deleted_topics`. A topic that is merely unknown may be newer than this
  // image.
  [[nodiscard]] bool was_deleted(const Uuid& topic_id) const;
  // Whether the topic was deleted, or the partition was taken from the broker after it got it in
  // `assigned_in`.
  [[nodiscard]] bool was_removed(const Uuid& topic_id, std::int32_t partition, BrokerId broker,
                                 LeaderEpoch assigned_in) const;

  [[nodiscard]] const ClusterCreated& cluster() const { return cluster_; }
  [[nodiscard]] const std::map<BrokerId, BrokerRegistration>& brokers() const { return brokers_; }
  [[nodiscard]] const BrokerRegistration* find_broker(BrokerId id) const;
  [[nodiscard]] bool is_active(BrokerId id) const;
  // Whether the broker is registered with that epoch, and not fenced.
  [[nodiscard]] bool is_active(BrokerId id, BrokerEpoch epoch) const;
  [[nodiscard]] const std::map<BrokerId, Address>& controllers() const { return controllers_; }
  [[nodiscard]] const ControllerElected& active_controller() const { return active_controller_; }

  [[nodiscard]] const Overrides& overrides(const ConfigResource& resource) const;
  [[nodiscard]] const std::set<Acl>& acls() const { return acls_; }
  [[nodiscard]] const std::map<ScramUser, ScramKeys>& credentials() const { return credentials_; }
  [[nodiscard]] const Quotas& quotas() const { return quotas_; }
  [[nodiscard]] ProducerId reserved_producer_ids() const { return reserved_producer_ids_; }
  // Rises with every change. It means nothing to another node, or after a restart.
  [[nodiscard]] std::int64_t version() const { return version_; }

 private:
  void change(const PartitionsAdded& record);
  void change(const TopicRemoved& record);
  void change(const ConfigChanged& record);
  void change(const AclChanged& record);
  void change(const CredentialChanged& record);
  void change(const ProducerIdsReserved& record);
  void change(const PartitionChanged& record);
  void change(const ClusterCreated& record);
  void change(const BrokerChanged& record);
  void change(const ControllerChanged& record);
  void change(const ControllerElected& record);
  void change(const QuotaChanged& record);
  Topic& existing_topic(std::string_view name);

  std::map<std::string, Topic, std::less<>> topics_;
  std::map<Uuid, std::string> topic_names_;
  std::int64_t partition_count_ = 0;
  std::map<ConfigResource, Overrides> other_overrides_;  // Of all but topics.
  std::set<Acl> acls_;
  Quotas quotas_;
  std::map<ScramUser, ScramKeys> credentials_;
  ProducerId reserved_producer_ids_{0};
  ClusterCreated cluster_;
  std::map<BrokerId, BrokerRegistration> brokers_;
  std::map<BrokerId, Address> controllers_;
  ControllerElected active_controller_;
  std::int64_t version_ = 0;
};

// Replicas that are being added count, and brokers that are down do not.
std::vector<LowReplicationTopic> thin_internal_topics(const MetadataImage& image);

}  // namespace twinlog::engine
