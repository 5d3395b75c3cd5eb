// The controller's decisions about brokers, and the leaders and replicas on them.

#include <fmt/core.h>

#include "engine/metadata/controller.h"

namespace twinlog::engine {

using enum protocol::ErrorCode;

Racks Controller::brokers(bool active_only) const {
  if (settings_->cluster.is_standalone()) return {{settings_->node_id, config_->rack}};
  Racks racks;
  for (const auto& [id, broker] : image_->brokers()) {
    if (broker.is_active() || !active_only) racks.emplace(id, broker.rack);
  }
  return racks;
}

PartitionChangeBuilder Controller::builder_for(const PartitionRegistration& registration,
                                               const TopicConfig& config) const {
  return {registration, config.min_insync_replicas,
          [this](BrokerId broker) { return image_->is_active(broker); }};
}

MetadataRecords Controller::change_all(const std::function<bool(const PartitionRegistration&)>& wanted,
                                       const Visit& visit) const {
  MetadataRecords records;
  for (const auto& [name, topic] : image_->topics()) {
    if (std::ranges::none_of(topic.partitions, wanted)) continue;
    const TopicConfig config = resolve_topic(layers(&topic.overrides));
    for (std::int32_t index = 0; topic.has_partition(index); ++index) {
      if (!wanted(topic.at(index))) continue;
      PartitionChangeBuilder builder = builder_for(topic.at(index), config);
      visit(topic, index, config, builder);
      if (builder.registration() != topic.at(index))
        records.emplace_back(PartitionChanged{{name, index}, builder.registration()});
    }
  }
  return records;
}

ApiError Controller::change_partition(const TopicPartition& name, const Step& step,
                                      MetadataRecords& records) const {
  const PartitionRegistration* registration = image_->find_partition(name);
  if (registration == nullptr) return {unknown_topic_or_partition, "There is no such partition."};
  PartitionChangeBuilder builder =
      builder_for(*registration, resolve_topic(layers(&image_->find_topic(name.topic)->overrides)));
  ApiError outcome = step(builder);
  if (outcome.ok() && builder.registration() != *registration)
    records.emplace_back(PartitionChanged{name, builder.registration()});
  return outcome;
}

Decision Controller::register_broker(const BrokerRegistration& broker, BrokerEpoch previous,
                                     bool intact) const {
  const BrokerRegistration* known = image_->find_broker(broker.id);
  if (known != nullptr && known->epoch == broker.epoch) return {};
  const bool same_directories = known != nullptr && known->epoch == previous;
  if (known != nullptr && known->is_active() && !same_directories && !settings_->cluster.is_standalone()) {
    return {{duplicate_broker_registration,
             fmt::format("node.id {} is in use by the broker at {}", broker.id.value,
                         to_string(known->listeners.front().address))}};
  }
  Decision decision{
      .records = change_all(
          [&](const PartitionRegistration& registration) { return has(registration.replicas, broker.id); },
          [&](const Topic&, std::int32_t, const TopicConfig&, PartitionChangeBuilder& builder) {
            builder.restart(broker.id, intact && same_directories);
          })};
  decision.records.emplace_back(BrokerChanged{broker.id, broker});
  return decision;
}

Decision Controller::set_state(const Replicas& brokers, BrokerState state) const {
  Decision decision;
  if (state != BrokerState::active) {
    decision.records = change_all(
        [&](const PartitionRegistration& registration) {
          return std::ranges::find_first_of(registration.isr, brokers) != registration.isr.end();
        },
        [&](const Topic&, std::int32_t, const TopicConfig&, PartitionChangeBuilder& builder) {
          builder.shrink_isr(brokers);
        });
  }
  for (const BrokerId id : brokers) {
    BrokerRegistration broker = image_->brokers().at(id);
    broker.state = state;
    decision.records.emplace_back(BrokerChanged{id, std::move(broker)});
  }
  return decision;
}

Decision Controller::unregister_broker(BrokerId id) const {
  if (image_->find_broker(id) == nullptr)
    return {{broker_id_not_registered, fmt::format("No broker {} is registered.", id.value)}};
  for (const auto& [name, topic] : image_->topics()) {
    if (std::ranges::none_of(topic.partitions,
                             [&](const PartitionRegistration& each) { return has(each.replicas, id); }))
      continue;
    return {{invalid_request,
             fmt::format("Broker {} still holds replicas of {}: move them with `twinlog reassign`.", id.value,
                         name)}};
  }
  if (image_->is_active(id))
    return {{invalid_request, fmt::format("Broker {} is running: stop it first.", id.value)}};
  return {.records = {BrokerChanged{id, std::nullopt}}};
}

Decision Controller::alter_isr(std::span<const IsrChange> changes) const {
  Decision decision;
  for (const IsrChange& change : changes) {
    if (image_->find_topic(change.topic_id) == nullptr) continue;
    const Step step = [&](PartitionChangeBuilder& builder) {
      if (builder.registration().leader_epoch != change.leader_epoch) return ApiError{fenced_leader_epoch};
      Replicas admitted;
      for (const auto& [broker, epoch] : change.joining) {
        if (image_->is_active(broker, epoch)) admitted.push_back(broker);
      }
      builder.expand_isr(admitted);
      builder.shrink_isr(change.leaving);
      // Reject a shrink that would empty the ISR.
      return builder.registration().leader.known() ? ApiError{} : ApiError{ineligible_replica};
    };
    change_partition(change.name, step, decision.records);
  }
  return decision;
}

Decision Controller::elect_leaders(const ReportedEnds& reported) const {
  return {.records = change_all(
              [](const PartitionRegistration& registration) { return !registration.leader.known(); },
              [&](const Topic& topic, std::int32_t index, const TopicConfig& config,
                  PartitionChangeBuilder& builder) {
                builder.elect(reported(topic, index), config.unclean_election);
              })};
}

Decision Controller::restore_preferred_leaders() const {
  return {.records = change_all(
              [](const PartitionRegistration& registration) {
                return registration.leader != registration.replicas.front();
              },
              [](const Topic&, std::int32_t, const TopicConfig&, PartitionChangeBuilder& builder) {
                builder.elect_preferred();
              })};
}

Decision Controller::grow_internal_topics() const {
  const Racks active = brokers(true);
  Decision decision;
  for (const auto& [name, settings] : {std::pair{offsets_topic, config_->groups.topic},
                                       std::pair{transactions_topic, config_->transactions.topic}}) {
    const Topic* topic = image_->find_topic(name);
    const std::size_t wanted = std::min(active.size(), static_cast<std::size_t>(settings.replicas));
    const auto is_short = [&](const PartitionRegistration& each) {
      return each.replicas.size() < wanted && !each.is_reassigning();
    };
    if (topic == nullptr || std::ranges::none_of(topic->partitions, is_short)) continue;
    std::vector<ReplicaRequirement> wishes;
    for (const PartitionRegistration& registration : topic->partitions)
      wishes.push_back({wanted, registration.replicas});
    const std::vector<Replicas> lists = place_replicas(active, wishes);
    for (std::int32_t index = 0; const Replicas& list : lists) {
      const Step grow = [&](PartitionChangeBuilder& builder) {
        const PartitionRegistration& now = builder.registration();
        // A broker that is down keeps its replica, which may be the only complete one.
        const bool all_are_up =
            std::ranges::all_of(now.replicas, [&](BrokerId id) { return active.contains(id); });
        return is_short(now) && all_are_up ? builder.reassign(list) : ApiError{};
      };
      change_partition({topic->name, index++}, grow, decision.records);
    }
  }
  return decision;
}

}  // namespace twinlog::engine
