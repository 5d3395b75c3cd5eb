#include "engine/metadata/controller.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include "engine/log/partition_directory.h"

namespace twinlog::engine {
namespace {

using protocol::ConfigResourceType;
using enum protocol::ErrorCode;

// Kafka's metrics do not tell "." from "_", so it refuses names that differ only in those.
bool collide(std::string_view one, std::string_view other) {
  const auto folded = [](char letter) { return letter == '.' ? '_' : letter; };
  return std::ranges::equal(one, other, {}, folded, folded);
}

ApiError unknown_topic(std::string_view name) {
  return {unknown_topic_or_partition,
          fmt::format("Topic '{}' does not exist.", name.substr(0, max_topic_name_size))};
}

std::int32_t factor_of(const NewTopic& topic, const BrokerConfig& config) {
  return topic.replication_factor == NewTopic::unset ? config.default_replication_factor
                                                     : topic.replication_factor;
}

}  // namespace

ApiError check_topic_name(std::string_view name) {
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

NewTopic Controller::default_topic(std::string name) const {
  if (!is_internal_topic(name)) return {.name = std::move(name)};
  const bool of_groups = name == offsets_topic;
  const InternalTopicConfig& internal = of_groups ? config_->groups.topic : config_->transactions.topic;
  NewTopic topic{
      .name = std::move(name),
      .partitions = internal.partitions,
      .replication_factor = std::min(internal.replicas, static_cast<std::int32_t>(brokers(false).size())),
      .configs = {{"cleanup.policy", "compact"},
                  {"compression.type", "producer"},
                  {"segment.bytes", std::to_string(internal.segment_bytes)}}};
  if (!of_groups)
    topic.configs.push_back({"min.insync.replicas", std::to_string(config_->transactions.min_isr)});
  return topic;
}

Decision Controller::create_adopting_topic(NewTopic topic) const {
  const auto key = std::ranges::find(topic.configs, adopt_key, &ConfigEdit::key);
  const std::optional<Uuid> id = parse_topic_id(key->value.value_or(""));
  if (!id || std::ranges::count(topic.configs, adopt_key, &ConfigEdit::key) > 1) {
    return {{invalid_config,
             fmt::format("{} takes one topic id of 32 hexadecimal digits, as the broker's log gives it.",
                         adopt_key)}};
  }
  topic.configs.erase(key);
  // The topic's own settings are lost, and the broker's defaults could delete its records at once.
  for (const char* retention : {"retention.ms", "retention.bytes"}) {
    if (std::ranges::count(topic.configs, retention, &ConfigEdit::key) == 0)
      topic.configs.push_back({retention, "-1"});
  }
  Decision decision = create_topic(topic);
  if (!decision.outcome.ok()) return decision;

  auto& added = std::get<PartitionsAdded>(decision.records.front());
  added.adopts = *id;
  if (image_->find_topic(*id) == nullptr && !image_->was_deleted(*id))
    added.id = *id;  // Committed offsets name it.
  if (settings_->cluster.is_standalone()) return decision;
  // With no leader and no ISR, the longest log is elected.
  for (PartitionRegistration& partition : added.partitions) partition = {.replicas = partition.replicas};
  return decision;
}

Decision Controller::create_topic(const NewTopic& topic) const {
  if (std::ranges::count(topic.configs, adopt_key, &ConfigEdit::key) > 0) return create_adopting_topic(topic);
  std::int64_t partitions = topic.partitions == NewTopic::unset ? config_->num_partitions : topic.partitions;
  if (!topic.assignments.empty()) partitions = std::ssize(topic.assignments);

  if (ApiError named = check_new_name(topic.name); !named.ok()) return {named};
  Decision decision = edit_configs({ConfigResourceType::topic, topic.name}, topic.configs, OtherKeys::kept);
  if (!decision.outcome.ok()) return decision;
  if (ApiError shaped = check_shape(topic, partitions); !shaped.ok()) return {shaped};
  decision.records.insert(decision.records.begin(),
                          PartitionsAdded{topic.name, random_id_(),
                                          place(partitions, factor_of(topic, *config_), topic.assignments)});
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
  const PartitionRegistration& first = topic->at(0);
  const std::size_t count = (first.is_reassigning() ? first.target : first.replicas).size();
  const auto factor = static_cast<std::int32_t>(count);
  const ApiError fits = assignments ? check_new_assignments(*assignments, count) : check_factor(factor);
  if (!fits.ok()) return {fits};
  if (ApiError room = check_room(added); !room.ok()) return {room};
  return {.records = {PartitionsAdded{name, topic->id,
                                      place(added, factor, assignments.value_or(std::vector<Replicas>{}))}}};
}

Decision Controller::remove_topic(const std::string& name) const {
  if (image_->find_topic(name) == nullptr) return {unknown_topic(name)};
  if (is_internal_topic(name)) {
    return {
        {invalid_request, "This topic holds the state of groups or transactions, so it cannot be deleted."}};
  }
  return {.records = {TopicRemoved{name}}};
}

ApiError Controller::check_resource(const ConfigResource& resource) const {
  if (resource.type == ConfigResourceType::topic) {
    if (resource.name.empty()) return {invalid_request, "Defaults for topics are settings of the broker."};
    if (ApiError legal = check_topic_name(resource.name); !legal.ok()) return legal;
    return image_->find_topic(resource.name) == nullptr ? unknown_topic(resource.name) : ApiError{};
  }
  if (resource.type == ConfigResourceType::group) {
    return resource.name.empty()
               ? ApiError{invalid_request, "Defaults for groups are settings of the broker."}
               : ApiError{};
  }
  if (resource.type != ConfigResourceType::broker) {
    return {invalid_request, "The engine has settings for topics, groups and brokers only."};
  }
  const auto is_named = [&](const auto& broker) {
    return std::to_string(broker.first.value) == resource.name;
  };
  if (resource.name.empty() || std::ranges::any_of(brokers(false), is_named)) return {};
  return {invalid_request, "No broker with this id is registered."};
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

ProducerId Controller::next_producer_block(Timestamp now) const {
  return std::max(image_->reserved_producer_ids(), ProducerId{epoch_ms(now)});
}

Decision Controller::reserve_producer_ids(ProducerId first) const {
  const ProducerId end{first.value + producer_id_block};
  return {.records = {ProducerIdsReserved{end, settings_->node_id}}};
}

ApiError Controller::check_new_name(const std::string& name) const {
  if (ApiError legal = check_topic_name(name); !legal.ok()) return legal;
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

ApiError Controller::check_room(std::int64_t new_partitions) const {
  if (new_partitions > max_new_partitions) {
    return {policy_violation,
            fmt::format("At most {} partitions can be made at a time.", max_new_partitions)};
  }
  if (image_->partition_count() + new_partitions > max_partitions) {
    return {policy_violation, fmt::format("The engine holds at most {} partitions.", max_partitions)};
  }
  return {};
}

ApiError Controller::check_assignments(std::span<const Replicas> assignments) const {
  const Racks known = brokers(false);
  for (const Replicas& replicas : assignments) {
    if (replicas.empty()) return {invalid_replica_assignment, "Each partition needs a broker."};
    std::set<BrokerId> seen;
    for (const BrokerId broker : replicas) {
      if (!known.contains(broker))
        return {invalid_replica_assignment, fmt::format("No broker {} is registered.", broker.value)};
      if (!seen.insert(broker).second)
        return {invalid_replica_assignment, fmt::format("A partition names broker {} twice.", broker.value)};
    }
  }
  return {};
}

ApiError Controller::check_new_assignments(std::span<const Replicas> assignments, std::size_t factor) const {
  if (ApiError valid = check_assignments(assignments); !valid.ok()) return valid;
  const Racks active = brokers(true);
  for (const Replicas& replicas : assignments) {
    if (replicas.size() != factor)
      return {invalid_replica_assignment, fmt::format("Each partition must have {} replica(s).", factor)};
    if (std::ranges::none_of(replicas, [&](BrokerId broker) { return active.contains(broker); }))
      return {invalid_replica_assignment, fmt::format("None of the brokers {} is up.", to_string(replicas))};
  }
  return {};
}

ApiError Controller::check_factor(std::int32_t factor) const {
  const std::size_t registered = brokers(false).size();
  if (std::cmp_greater(factor, registered)) {
    return {invalid_replication_factor,
            fmt::format("A replication factor of {} cannot be reached, because only {} registered.", factor,
                        registered == 1 ? "1 broker is" : fmt::format("{} brokers are", registered))};
  }
  return brokers(true).empty() ? ApiError{invalid_replication_factor, "No broker is up."} : ApiError{};
}

ApiError Controller::check_shape(const NewTopic& topic, std::int64_t partitions) const {
  if (!topic.assignments.empty()) {
    if (topic.partitions != NewTopic::unset || topic.replication_factor != NewTopic::unset) {
      return {invalid_request,
              "With an assignment, the partition count and the replication factor must be -1."};
    }
    const ApiError fits = check_new_assignments(topic.assignments, topic.assignments.front().size());
    return fits.ok() ? check_room(partitions) : fits;
  }
  const std::int32_t factor = factor_of(topic, *config_);
  if (factor < 1)
    return {invalid_replication_factor, "The replication factor must be above 0, or -1 for the default."};
  if (partitions < 1)
    return {invalid_partitions, "The number of partitions must be above 0, or -1 for the default."};
  const ApiError reachable = check_factor(factor);
  return reachable.ok() ? check_room(partitions) : reachable;
}

// Brokers that are down are given replicas only if the others are too few.
std::vector<PartitionRegistration> Controller::place(std::int64_t partitions, std::int32_t factor,
                                                     std::vector<Replicas> assignments) const {
  const Racks active = brokers(true);
  if (assignments.empty()) {
    const ReplicaRequirement requirement{std::min(static_cast<std::size_t>(factor), active.size())};
    assignments = place_replicas(active, std::vector(static_cast<std::size_t>(partitions), requirement),
                                 static_cast<std::size_t>(image_->partition_count()));
    for (const auto& [broker, rack] : brokers(false)) {
      if (active.contains(broker) || std::ssize(assignments.front()) == factor) continue;
      for (Replicas& replicas : assignments) replicas.push_back(broker);
    }
  }
  std::vector<PartitionRegistration> registrations;
  for (const Replicas& replicas : assignments) {
    Replicas isr = replicas;
    std::erase_if(isr, [&](BrokerId broker) { return !active.contains(broker); });
    registrations.push_back({.leader = isr.front(), .replicas = replicas, .isr = isr});
  }
  return registrations;
}

}  // namespace twinlog::engine
