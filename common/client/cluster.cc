#include "common/client/cluster.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/first_to_open.h"
#include "common/protocol/messages/find_coordinator.h"
#include "common/protocol/messages/metadata.h"

namespace twinlog::client {
namespace {

using protocol::ErrorCode;

constexpr Duration metadata_max_age{5000};

TopicLayout layout_of(protocol::MetadataResponse::Topic& topic) {
  const std::size_t count = topic.partitions.size();
  TopicLayout layout{.error = topic.error_code,
                     .id = topic.topic_id,
                     .leaders = std::vector<BrokerId>(count),
                     .epochs = std::vector<LeaderEpoch>(count),
                     .replicas = std::vector<Replicas>(count),
                     .isr = std::vector<Replicas>(count),
                     .is_internal = topic.is_internal};
  if (layout.error == ErrorCode::none && count == 0) layout.error = ErrorCode::leader_not_available;
  for (auto& partition : topic.partitions) {
    const auto index = static_cast<std::size_t>(partition.partition_index);
    if (index >= count) continue;
    if (partition.isr_nodes.size() < partition.replica_nodes.size()) ++layout.under_replicated;
    layout.leaders[index] = partition.leader_id;
    layout.epochs[index] = partition.leader_epoch;
    layout.replicas[index] = std::move(partition.replica_nodes);
    layout.isr[index] = std::move(partition.isr_nodes);
  }
  return layout;
}

TopicLayouts layouts_of(const protocol::MetadataRequest& request, protocol::MetadataResponse response) {
  TopicLayouts layouts;
  for (auto& topic : response.topics) {
    if (topic.name) layouts[*topic.name] = layout_of(topic);
  }
  if (!request.topics) return layouts;
  for (const auto& topic : *request.topics)
    layouts.try_emplace(*topic.name, TopicLayout{.error = ErrorCode::unknown_topic_or_partition});
  return layouts;
}

Task<std::shared_ptr<Connection>> open_and_greet(const SiteSettings& site, Address address) {
  auto connection = co_await Connection::open(site, address);
  // A listener that wants a login lets any client connect, and hangs up at its first real request.
  const protocol::MetadataRequest greeting = metadata_request({});
  if (!site.security.sasl) co_await connection->call(greeting);
  co_return connection;
}

// An outage shows as a reset, then as a refused connection; only a fault of another kind is news.
void report_outage(const std::string& subject, const std::string& message, const Error& cause) {
  log::trouble(subject, message, is_retriable(cause) ? "no connection" : message);
}

}  // namespace

std::vector<TopicPartition> TopicLayout::partitions(const std::string& topic) const {
  std::vector<TopicPartition> names(leaders.size());
  for (std::int32_t index = 0; TopicPartition& name : names) name = {topic, index++};
  return names;
}

std::vector<TopicPartition> partitions_of(const TopicLayouts& topics) {
  std::vector<TopicPartition> names;
  for (const auto& [topic, layout] : topics)
    std::ranges::move(layout.partitions(topic), std::back_inserter(names));
  return names;
}

Task<TopicLayouts> Cluster::describe(std::vector<std::string> topics) {
  return fetch_metadata(metadata_request(topics));
}

Task<TopicLayouts> Cluster::describe_all() { return fetch_metadata({.allow_auto_topic_creation = false}); }

Task<> Cluster::describe_brokers() {
  const std::vector<std::string> no_topics;
  co_await describe(no_topics);
}

Task<TopicLayouts> Cluster::describe_at(BrokerId id, std::vector<std::string> topics) {
  const protocol::MetadataRequest request = metadata_request(topics);
  const auto connection = co_await broker(id);
  protocol::MetadataResponse response = co_await connection->call(request);
  co_return layouts_of(request, std::move(response));
}

Task<TopicLayout> Cluster::describe_topic(std::string topic) {
  const std::vector<std::string> names{topic};
  TopicLayouts layouts = co_await describe(names);
  co_return layouts.at(topic);
}

Task<TopicLayouts> Cluster::fetch_metadata(protocol::MetadataRequest request) {
  const auto connection = co_await any_broker();
  MetadataPoll::Result result = co_await poll_.ask(connection, request);
  if (result.better) slots_[BrokerId{}].connection = result.better;
  take_brokers(result.response);
  TopicLayouts layouts = layouts_of(request, std::move(result.response));
  if (!request.topics) leaders_.clear();
  for (auto& [name, layout] : layouts) {
    layout.is_unconfirmed = result.is_unconfirmed;
    leaders_[name] = {layout.error, layout.leaders, steady_now()};
  }
  co_return layouts;
}

void Cluster::take_brokers(const protocol::MetadataResponse& response) {
  id_ = response.cluster_id.value_or("");
  std::map<BrokerId, Address> listed;
  racks_.clear();
  for (const auto& broker : response.brokers) {
    listed[broker.node_id] = address_of(broker);
    racks_[broker.node_id] = broker.rack.value_or("");
  }
  if (listed != brokers_) {
    // What a fenced broker led or coordinated has moved.
    const auto is_gone = [&](BrokerId id) { return !listed.contains(id); };
    coordinators_.clear();
    std::erase_if(leaders_,
                  [&](const auto& topic) { return std::ranges::any_of(topic.second.by_partition, is_gone); });
    brokers_ = std::move(listed);
  }
  controller_ = brokers_.contains(response.controller_id) ? response.controller_id : BrokerId{};
  described_ = steady_now();
}

Task<> Cluster::check_brokers() {
  if (!described_ || steady_now() - *described_ >= metadata_max_age)
    co_await checking_brokers_.run(describe_brokers());
}

bool Cluster::has_recent_leader(const TopicPartition& partition) const {
  const auto index = static_cast<std::size_t>(partition.partition);
  const auto found = leaders_.find(partition.topic);
  return found != leaders_.end() && steady_now() - found->second.described < metadata_max_age &&
         index < found->second.by_partition.size() && found->second.by_partition[index].known();
}

Task<> Cluster::look_up_leaders(const std::vector<TopicPartition>& partitions) {
  if (std::ranges::all_of(partitions, [this](const TopicPartition& each) { return has_recent_leader(each); }))
    co_return;
  // All of them, since another task may forget some meanwhile.
  std::vector<std::string> topics;
  for (const TopicPartition& partition : partitions) {
    if (topics.empty() || topics.back() != partition.topic) topics.push_back(partition.topic);
  }
  co_await describe(topics);
}

BrokerId Cluster::known_leader(const TopicPartition& partition) const {
  const auto index = static_cast<std::size_t>(partition.partition);
  const auto found = leaders_.find(partition.topic);
  ErrorCode error = found == leaders_.end() ? ErrorCode::leader_not_available : found->second.error;
  if (error == ErrorCode::none) {
    const std::vector<BrokerId>& leaders = found->second.by_partition;
    if (index < leaders.size() && leaders[index].known()) return leaders[index];
    error = index < leaders.size() ? ErrorCode::leader_not_available : ErrorCode::unknown_topic_or_partition;
  }
  throw kafka_error(error, fmt::format("finding {} on {}", to_string(partition), alias()));
}

Task<BrokerId> Cluster::leader_of(TopicPartition partition) {
  const std::vector<TopicPartition> partitions{partition};
  co_await look_up_leaders(partitions);
  co_return known_leader(partition);
}

Task<BrokerId> Cluster::coordinator_of(std::string key, protocol::CoordinatorType type) {
  co_await check_brokers();
  const std::pair name{type, key};
  if (const auto known = coordinators_.find(name); known != coordinators_.end()) co_return known->second;
  const protocol::FindCoordinatorRequest request{.key = key, .key_type = type};
  const CallOptions one_key{.highest = 3};
  const auto connection = co_await any_broker();
  const auto response = co_await connection->call(request, one_key);
  const bool names_none = response.error_code == ErrorCode::none && !response.node_id.known();
  throw_if_error(
      names_none ? ErrorCode::coordinator_not_available : response.error_code,
      fmt::format("finding the coordinator of {} {} on {}",
                  type == protocol::CoordinatorType::group ? "group" : "transactional id", key, alias()));
  brokers_[response.node_id] = {response.host, static_cast<std::uint16_t>(response.port)};
  co_return coordinators_[name] = response.node_id;
}

Duration Cluster::round_trip(BrokerId id) const {
  const auto slot = slots_.find(id);
  if (slot == slots_.end() || !slot->second.connection) return Duration{0};
  const Connection& own = *slot->second.connection;
  // The first few responses of a busy broker make it look distant. The connection to any broker has had more.
  const auto any = slots_.find(BrokerId{});
  if (any == slots_.end() || !any->second.connection || any->second.connection->address() != own.address())
    return own.round_trip();
  return std::min(own.round_trip(), any->second.connection->round_trip());
}

Instant Cluster::reconnected_at(BrokerId id) const {
  const auto slot = slots_.find(id);
  return slot == slots_.end() ? Instant{} : slot->second.reconnected_at;
}

Task<Instant> Cluster::check_reconnected_at(BrokerId id) {
  const std::vector<std::string> no_topics;
  co_await describe_at(id, no_topics);
  co_return reconnected_at(id);
}

Task<std::shared_ptr<Connection>> Cluster::shared(BrokerId id) {
  Slot& slot = slots_[id];
  if (slot.connection && brokers_.contains(id) && slot.connection->address() != brokers_.at(id)) {
    slot.connection->close("the broker has a new address");
  }
  if (!slot.connection || !slot.connection->is_open()) co_await slot.opening.run(open_shared(id));
  co_return slot.connection;
}

Task<> Cluster::open_shared(BrokerId id) {
  Task<std::shared_ptr<Connection>> opening = id.known() ? connect(id) : connect_to_any();
  const std::shared_ptr<Connection> connection = co_await std::move(opening);
  Slot& slot = slots_[id];
  if (std::exchange(slot.connection, connection)) slot.reconnected_at = steady_now();
}

Task<std::shared_ptr<Connection>> Cluster::connect_to_any() {
  constexpr Duration head_start{1000};
  std::vector<Address> addresses = settings_.bootstrap;
  for (const auto& [id, address] : brokers_) {
    if (std::ranges::find(addresses, address) == addresses.end()) addresses.push_back(address);
  }
  const std::string subject = fmt::format("site {}", alias());
  try {
    if (addresses.empty()) throw Error("it has no bootstrap.servers");
    std::ranges::rotate(addresses,
                        addresses.begin() + static_cast<std::ptrdiff_t>(next_address_++ % addresses.size()));
    std::ranges::stable_partition(addresses,
                                  [this](const Address& address) { return !watch_->is_late(address); });
    const Opener open = [&](std::size_t index) { return open_and_greet(settings_, addresses[index]); };
    auto connection = co_await first_to_open(addresses.size(), head_start, open);
    watch_->add(connection);
    log::resolved(subject, fmt::format("site {} responds again", alias()));
    co_return connection;
  } catch (const Error& failure) {
    const std::string message = fmt::format("site {} is unreachable ({})", alias(), failure.what());
    report_outage(subject, message + "; waiting for it", failure);
    throw Error(ErrorKind::unreachable, "{}", message);
  }
}

Task<std::shared_ptr<Connection>> Cluster::connect(BrokerId id) {
  if (!brokers_.contains(id)) co_await describe_brokers();
  const std::string subject = fmt::format("broker {} of site {}", id.value, alias());
  if (!brokers_.contains(id)) throw kafka_error(ErrorCode::broker_not_available, subject);

  std::optional<Error> cause;
  try {
    auto connection = co_await Connection::open(settings_, brokers_.at(id));
    watch_->add(connection);
    log::resolved(subject, subject + " responds again");
    co_return connection;
  } catch (const Error& failure) {
    cause = failure;
  }
  // Throws if the whole site is down, which is then the one thing to say.
  co_await describe_brokers();
  if (!brokers_.contains(id)) throw kafka_error(ErrorCode::broker_not_available, subject);
  const std::string message = fmt::format("{} does not respond ({})", subject, cause->what());
  report_outage(subject, message + "; waiting for it or for new leaders", *cause);
  throw Error(ErrorKind::unreachable, "{}", message);
}

}  // namespace twinlog::client
