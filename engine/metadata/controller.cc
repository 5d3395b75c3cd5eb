#include "engine/metadata/controller.h"

#include <fmt/core.h>

#include <algorithm>

namespace twinlog::engine {
namespace {

using protocol::ConfigResourceType;
using enum protocol::ErrorCode;

// Kafka's metrics do not tell "." from "_", so it refuses names that differ only in those.
bool collide(std::string_view one, std::string_view other) {
  const auto folded = [](char letter) { return letter == '.' ? '_' : letter; };
  return std::ranges::equal(one, other, {}, folded, folded);
}

Outcome unknown_topic(std::string_view name) {
  return {unknown_topic_or_partition,
          fmt::format("Topic '{}' does not exist.", name.substr(0, max_topic_name_size))};
}

}  // namespace

Outcome check_topic_name(std::string_view name) {
  const auto is_legal = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '_' || letter == '-';
  };
  if (name.empty() || name == "." || name == ".." || name.size() > max_topic_name_size ||
      !std::ranges::all_of(name, is_legal)) {
    return {invalid_topic_exception,
            fmt::format(
                "A topic name has 1 to {} ASCII letters, digits, '.', '_' or '-', and is not '.' or '..'.",
                max_topic_name_size)};
  }
  return {};
}

NewTopic default_topic(std::string name, const BrokerConfig& config) {
  if (!is_internal_topic(name)) return {.name = std::move(name)};
  const InternalTopicConfig& internal =
      name == offsets_topic ? config.groups.topic : config.transactions.topic;
  return {.name = std::move(name),
          .partitions = internal.partitions,
          .replication_factor = 1,
          .configs = {{"cleanup.policy", "compact"},
                      {"compression.type", "producer"},
                      {"min.insync.replicas", "1"},
                      {"segment.bytes", std::to_string(internal.segment_bytes)}}};
}

Decision Controller::create_topic(const NewTopic& topic) const {
  std::int64_t partitions = topic.partitions == NewTopic::unset ? config_->num_partitions : topic.partitions;
  if (!topic.assignments.empty()) partitions = std::ssize(topic.assignments);

  if (Outcome named = check_new_name(topic.name); !named.ok()) return {named};
  Decision decision = edit_configs({ConfigResourceType::topic, topic.name}, topic.configs, OtherKeys::kept);
  if (!decision.outcome.ok()) return decision;
  if (Outcome shaped = check_shape(topic, partitions); !shaped.ok()) return {shaped};
  decision.records.insert(decision.records.begin(),
                          PartitionsAdded{topic.name, random_id_(), place(partitions)});
  return decision;
}

Decision Controller::add_partitions(const std::string& name, std::int32_t total,
                                    const std::optional<std::vector<Replicas>>& assignments) const {
  const Topic* topic = image_->find_topic(name);
  if (topic == nullptr) return {unknown_topic(name)};
  const std::int64_t existing = std::ssize(topic->partitions);
  const std::int64_t added = total - existing;
  if (added <= 0) {
    return {{invalid_partitions,
             fmt::format("Topic already has {} partition(s), and their number can only grow.", existing)}};
  }
  if (is_internal_topic(name)) {
    return {
        {invalid_request,
         "Groups and transactions are placed by the partition count of this topic, so it cannot change."}};
  }
  if (assignments && std::ssize(*assignments) != added) {
    return {{invalid_replica_assignment,
             fmt::format("{} partition(s) are to be added, but {} assignment(s) were given.", added,
                         assignments->size())}};
  }
  if (Outcome fits = assignments ? check_assignments(*assignments) : Outcome{}; !fits.ok()) return {fits};
  if (Outcome room = check_room(added); !room.ok()) return {room};
  return {.records = {PartitionsAdded{name, topic->id, place(added)}}};
}

Decision Controller::remove_topic(const std::string& name) const {
  if (image_->find_topic(name) == nullptr) return {unknown_topic(name)};
  if (is_internal_topic(name)) {
    return {
        {invalid_request, "This topic holds the state of groups or transactions, so it cannot be deleted."}};
  }
  return {.records = {TopicRemoved{name}}};
}

Outcome Controller::check_resource(const ConfigResource& resource) const {
  if (resource.type == ConfigResourceType::topic) {
    if (resource.name.empty()) return {invalid_request, "Defaults for topics are settings of the broker."};
    if (Outcome legal = check_topic_name(resource.name); !legal.ok()) return legal;
    return image_->find_topic(resource.name) == nullptr ? unknown_topic(resource.name) : Outcome{};
  }
  if (resource.type == ConfigResourceType::group) {
    return resource.name.empty() ? Outcome{invalid_request, "Defaults for groups are settings of the broker."}
                                 : Outcome{};
  }
  if (resource.type != ConfigResourceType::broker) {
    return {invalid_request, "The engine has settings for topics, groups and brokers only."};
  }
  if (!resource.name.empty() && resource.name != std::to_string(settings_->node_id.value)) {
    return {invalid_request, fmt::format("The only broker is {}.", settings_->node_id.value)};
  }
  return {};
}

Decision Controller::add_acls(std::span<const Acl> acls) const {
  Decision decision;
  for (const Acl& acl : acls) {
    if (!image_->acls().contains(acl)) decision.records.emplace_back(AclChanged{acl, true});
  }
  if (image_->acls().size() + decision.records.size() > max_acls) {
    return {{policy_violation, fmt::format("The engine holds at most {} ACLs.", max_acls)}};
  }
  return decision;
}

Decision Controller::reserve_producer_ids() const {
  return {.records = {
              ProducerIdsReserved{ProducerId{image_->reserved_producer_ids().value + producer_id_block}}}};
}

Outcome Controller::check_new_name(const std::string& name) const {
  if (Outcome legal = check_topic_name(name); !legal.ok()) return legal;
  if (name == "__cluster_metadata") return {invalid_request, "Kafka reserves this name."};
  if (image_->find_topic(name) != nullptr) {
    return {topic_already_exists, fmt::format("Topic '{}' already exists.", name)};
  }
  const std::size_t first_mark = name.find_first_of("._");
  if (first_mark == std::string::npos) return {};
  const std::string_view stem = std::string_view{name}.substr(0, first_mark);
  const auto& topics = image_->topics();
  for (auto other = topics.lower_bound(stem); other != topics.end() && other->first.starts_with(stem);
       ++other) {
    if (collide(name, other->first)) {
      return {invalid_topic_exception,
              fmt::format("Topic '{}' collides with existing topic: {}", name, other->first)};
    }
  }
  return {};
}

Outcome Controller::check_room(std::int64_t new_partitions) const {
  if (new_partitions > max_new_partitions) {
    return {policy_violation,
            fmt::format("At most {} partitions can be made at a time.", max_new_partitions)};
  }
  if (image_->partition_count() + new_partitions > max_partitions) {
    return {policy_violation, fmt::format("The engine holds at most {} partitions.", max_partitions)};
  }
  return {};
}

Outcome Controller::check_assignments(std::span<const Replicas> assignments) const {
  const Replicas only{settings_->node_id};
  if (std::ranges::count(assignments, only) == std::ssize(assignments)) return {};
  return {invalid_replica_assignment,
          fmt::format("Each partition must be assigned to broker {} alone, which is the only one.",
                      only.front().value)};
}

Outcome Controller::check_shape(const NewTopic& topic, std::int64_t partitions) const {
  if (!topic.assignments.empty()) {
    if (topic.partitions != NewTopic::unset || topic.replication_factor != NewTopic::unset) {
      return {invalid_request,
              "With an assignment, the partition count and the replication factor must be -1."};
    }
    const Outcome fits = check_assignments(topic.assignments);
    return fits.ok() ? check_room(partitions) : fits;
  }
  const std::int32_t factor = topic.replication_factor == NewTopic::unset
                                  ? config_->default_replication_factor
                                  : topic.replication_factor;
  if (factor < 1)
    return {invalid_replication_factor, "The replication factor must be above 0, or -1 for the default."};
  if (partitions < 1)
    return {invalid_partitions, "The number of partitions must be above 0, or -1 for the default."};
  if (factor > 1) {
    return {invalid_replication_factor,
            fmt::format("A replication factor of {} cannot be reached, because only 1 broker is registered.",
                        factor)};
  }
  return check_room(partitions);
}

std::vector<Placement> Controller::place(std::int64_t partitions) const {
  const BrokerId node = settings_->node_id;
  return {static_cast<std::size_t>(partitions),
          Placement{.leader = node, .replicas = {node}, .in_sync = {node}}};
}

}  // namespace twinlog::engine
