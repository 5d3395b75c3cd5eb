#include "engine/metadata/metadata_image.h"

#include "common/base/error.h"

namespace twinlog::engine {

using protocol::ConfigResourceType;

void MetadataImage::apply(const MetadataRecord& record) {
  std::visit([this](const auto& body) { change(body); }, record);
  ++version_;
}

void MetadataImage::replace(const MetadataRecords& snapshot) {
  MetadataImage fresh;
  fresh.version_ = version_ + 1;
  for (const MetadataRecord& record : snapshot) fresh.apply(record);
  *this = std::move(fresh);
}

MetadataRecords MetadataImage::snapshot() const {
  MetadataRecords records{cluster_, active_controller_};
  for (const auto& [id, broker] : brokers_) records.emplace_back(BrokerChanged{id, broker});
  for (const auto& [id, address] : controllers_) records.emplace_back(ControllerChanged{id, address});
  const auto add_overrides = [&](const ConfigResource& resource, const Overrides& overrides) {
    for (const auto& [key, value] : overrides) records.emplace_back(ConfigChanged{resource, key, value});
  };
  for (const auto& [name, topic] : topics_) {
    PartitionsAdded added{name, topic.id, topic.partitions, topic.adopts};
    for (const auto& [replica, epoch] : topic.removed_replicas)
      added.removed_replicas.push_back({replica.first, replica.second, epoch});
    records.emplace_back(std::move(added));
    add_overrides({ConfigResourceType::topic, name}, topic.overrides);
  }
  for (const auto& [resource, overrides] : other_overrides_) add_overrides(resource, overrides);
  for (const Acl& acl : acls_) records.emplace_back(AclChanged{acl, true});
  for (const auto& [user, keys] : credentials_) records.emplace_back(CredentialChanged{user, keys});
  for (const auto& [entity, limits] : quotas_) {
    for (const auto& [type, limit] : limits) records.emplace_back(QuotaChanged{entity, type, limit});
  }
  records.emplace_back(ProducerIdsReserved{reserved_producer_ids_});
  return records;
}

const Topic* MetadataImage::find_topic(std::string_view name) const {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : &found->second;
}

const Topic* MetadataImage::find_topic(const Uuid& id) const {
  const auto found = topic_names_.find(id);
  return found == topic_names_.end() ? nullptr : find_topic(found->second);
}

const PartitionRegistration* MetadataImage::find_partition(const TopicPartition& name) const {
  const Topic* topic = find_topic(name.topic);
  return topic != nullptr && topic->has_partition(name.partition) ? &topic->at(name.partition) : nullptr;
}

bool MetadataImage::was_deleted(const Uuid& topic_id) const {
  const std::vector<Uuid>& deleted = cluster_.deleted_topics;
  return std::find(deleted.rbegin(), deleted.rend(), topic_id) != deleted.rend();
}

bool MetadataImage::was_removed(const Uuid& topic_id, std::int32_t partition, BrokerId broker,
                                LeaderEpoch assigned_in) const {
  const Topic* topic = find_topic(topic_id);
  if (topic == nullptr) return was_deleted(topic_id);
  const auto removal = topic->removed_replicas.find({partition, broker});
  return removal != topic->removed_replicas.end() && removal->second > assigned_in;
}

const BrokerRegistration* MetadataImage::find_broker(BrokerId id) const {
  const auto found = brokers_.find(id);
  return found == brokers_.end() ? nullptr : &found->second;
}

bool MetadataImage::is_active(BrokerId id) const {
  const BrokerRegistration* broker = find_broker(id);
  return broker != nullptr && broker->is_active();
}

bool MetadataImage::is_active(BrokerId id, BrokerEpoch epoch) const {
  return is_active(id) && find_broker(id)->epoch == epoch;
}

const MetadataImage::Overrides& MetadataImage::overrides(const ConfigResource& resource) const {
  static const Overrides none;
  if (resource.type == ConfigResourceType::topic) {
    const Topic* topic = find_topic(resource.name);
    return topic == nullptr ? none : topic->overrides;
  }
  const auto found = other_overrides_.find(resource);
  return found == other_overrides_.end() ? none : found->second;
}

Topic& MetadataImage::existing_topic(std::string_view name) {
  const auto found = topics_.find(name);
  if (found == topics_.end()) throw Error(ErrorKind::malformed, "a record names the unknown topic {}", name);
  return found->second;
}

void MetadataImage::change(const PartitionsAdded& record) {
  Topic& topic = topics_.try_emplace(record.topic, Topic{record.topic, record.id}).first->second;
  topic.partitions.insert(topic.partitions.end(), record.partitions.begin(), record.partitions.end());
  if (record.adopts.known()) topic.adopts = record.adopts;
  for (const RemovedReplica& each : record.removed_replicas)
    topic.removed_replicas[{each.partition, each.broker}] = each.leader_epoch;
  topic_names_.emplace(topic.id, topic.name);
  partition_count_ += std::ssize(record.partitions);
}

void MetadataImage::change(const TopicRemoved& record) {
  const Topic& topic = existing_topic(record.topic);
  partition_count_ -= std::ssize(topic.partitions);
  std::vector<Uuid>& deleted = cluster_.deleted_topics;
  if (deleted.size() >= max_deleted_topics) deleted.erase(deleted.begin());
  deleted.push_back(topic.id);
  topic_names_.erase(topic.id);
  topics_.erase(record.topic);
}

void MetadataImage::change(const ConfigChanged& record) {
  Overrides& overrides = record.resource.type == ConfigResourceType::topic
                             ? existing_topic(record.resource.name).overrides
                             : other_overrides_[record.resource];
  if (record.value) {
    overrides[record.key] = *record.value;
  } else {
    overrides.erase(record.key);
  }
}

void MetadataImage::change(const AclChanged& record) {
  if (record.present) {
    acls_.insert(record.acl);
  } else {
    acls_.erase(record.acl);
  }
}

void MetadataImage::change(const CredentialChanged& record) {
  if (record.keys) {
    credentials_[record.user] = *record.keys;
  } else {
    credentials_.erase(record.user);
  }
}

void MetadataImage::change(const ProducerIdsReserved& record) { reserved_producer_ids_ = record.end; }

void MetadataImage::change(const PartitionChanged& record) {
  Topic& topic = existing_topic(record.name.topic);
  if (!topic.has_partition(record.name.partition))
    throw Error(ErrorKind::malformed, "a record names the unknown partition {}", to_string(record.name));
  const std::int32_t index = record.name.partition;
  for (const BrokerId broker : without(topic.at(index).replicas, record.registration.replicas))
    topic.removed_replicas[{index, broker}] = record.registration.leader_epoch;
  for (const BrokerId broker : record.registration.replicas) topic.removed_replicas.erase({index, broker});
  topic.partitions[static_cast<std::size_t>(index)] = record.registration;
}

void MetadataImage::change(const ClusterCreated& record) { cluster_ = record; }

void MetadataImage::change(const BrokerChanged& record) {
  if (record.registration) {
    brokers_[record.id] = *record.registration;
  } else {
    brokers_.erase(record.id);
  }
}

void MetadataImage::change(const ControllerChanged& record) {
  if (record.address) {
    controllers_[record.id] = *record.address;
  } else {
    controllers_.erase(record.id);
  }
}

void MetadataImage::change(const ControllerElected& record) { active_controller_ = record; }

void MetadataImage::change(const QuotaChanged& record) {
  std::map<QuotaType, double>& limits = quotas_[record.entity];
  limits[record.type] = record.limit;
  if (record.limit == 0) limits.erase(record.type);
  if (limits.empty()) quotas_.erase(record.entity);
}

std::vector<LowReplicationTopic> thin_internal_topics(const MetadataImage& image) {
  const auto active =
      std::ranges::count_if(image.brokers(), [](const auto& each) { return each.second.is_active(); });
  const std::size_t possible =
      std::min(static_cast<std::size_t>(active), LowReplicationTopic::enough_replicas);
  std::vector<LowReplicationTopic> thin;
  for (const std::string_view name : {offsets_topic, transactions_topic}) {
    const Topic* topic = image.find_topic(name);
    if (topic == nullptr) continue;
    std::size_t fewest = possible;
    for (const PartitionRegistration& registration : topic->partitions)
      fewest = std::min(fewest, registration.replicas.size());
    if (fewest < possible) thin.push_back({topic->name, fewest, possible});
  }
  return thin;
}

}  // namespace twinlog::engine
