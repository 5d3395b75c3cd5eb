#include "common/client/cluster.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/protocol/messages/find_coordinator.h"
#include "common/protocol/messages/metadata.h"

namespace twinlog::client {
namespace {

using protocol::ErrorCode;

TopicLayout layout_of(const protocol::MetadataResponse::Topic& topic) {
  TopicLayout layout{topic.error_code, topic.topic_id, std::vector<BrokerId>(topic.partitions.size()),
                     std::vector<LeaderEpoch>(topic.partitions.size())};
  for (const auto& partition : topic.partitions) {
    const auto index = static_cast<std::size_t>(partition.partition_index);
    if (index >= layout.leaders.size()) continue;
    layout.leaders[index] = partition.leader_id;
    layout.epochs[index] = partition.leader_epoch;
    if (partition.isr_nodes.size() < partition.replica_nodes.size()) ++layout.under_replicated;
  }
  return layout;
}

protocol::MetadataRequest request_for_no_topics() {
  protocol::MetadataRequest request{.allow_auto_topic_creation = false};
  request.topics.emplace();
  return request;
}

// An outage shows as a reset, then as a refused connection; only a fault of another kind is news.
void report_outage(const std::string& subject, const std::string& message, const Error& cause) {
  log::trouble(subject, message, is_passing(cause) ? "no connection" : message);
}

}  // namespace

Cluster::~Cluster() {
  for (auto& [id, slot] : slots_) {
    if (slot.connection) slot.connection->close();
  }
}

Task<TopicLayouts> Cluster::describe(std::vector<std::string> topics) {
  return fetch_metadata(std::move(topics));
}
Task<TopicLayouts> Cluster::describe_all() { return fetch_metadata(std::nullopt); }

Task<TopicLayout> Cluster::describe_topic(std::string topic) {
  const std::vector<std::string> names{topic};
  TopicLayouts layouts = co_await describe(names);
  co_return layouts.at(topic);
}

Task<TopicLayouts> Cluster::fetch_metadata(std::optional<std::vector<std::string>> topics) {
  protocol::MetadataRequest request{.allow_auto_topic_creation = false};
  TopicLayouts layouts;
  if (topics) {
    request.topics.emplace();
    for (const std::string& name : *topics) {
      const TopicLayout missing{.error = ErrorCode::unknown_topic_or_partition};
      if (layouts.emplace(name, missing).second) request.topics->push_back({.name = name});
    }
  }
  const auto connection = co_await any_broker();
  const auto response = co_await connection->call(request);
  if (response.error_code != ErrorCode::none || response.brokers.empty()) {
    // This broker is starting or has left the cluster; the next call tries another.
    connection->close("it knows of no brokers");
    throw Refusal(ErrorCode::broker_not_available, fmt::format("describing site {}", alias()));
  }

  id_ = response.cluster_id.value_or("");
  brokers_.clear();
  for (const auto& broker : response.brokers) {
    brokers_[broker.node_id] = {broker.host, static_cast<std::uint16_t>(broker.port)};
  }
  controller_ = brokers_.contains(response.controller_id) ? response.controller_id : BrokerId{};
  if (!topics) leaders_.clear();
  for (const auto& topic : response.topics) {
    if (!topic.name) continue;
    layouts[*topic.name] = layout_of(topic);
    leaders_[*topic.name] = layouts[*topic.name].leaders;
  }
  co_return layouts;
}

Task<BrokerId> Cluster::leader_of(TopicPartition partition) {
  const auto index = static_cast<std::size_t>(partition.partition);
  const auto known = leaders_.find(partition.topic);
  if (known != leaders_.end() && index < known->second.size() && known->second[index].known()) {
    co_return known->second[index];
  }
  const TopicLayout layout = co_await describe_topic(partition.topic);
  const std::string what = fmt::format("finding {} on {}", to_string(partition), alias());
  throw_if_refused(layout.error, what);
  if (index >= layout.leaders.size()) throw Refusal(ErrorCode::unknown_topic_or_partition, what);
  if (!layout.leaders[index].known()) throw Refusal(ErrorCode::leader_not_available, what);
  co_return layout.leaders[index];
}

Task<BrokerId> Cluster::coordinator_of(std::string key, protocol::CoordinatorType type) {
  const std::pair name{type, key};
  if (const auto known = coordinators_.find(name); known != coordinators_.end()) co_return known->second;
  const protocol::FindCoordinatorRequest request{.key = key, .key_type = type};
  const CallOptions one_key{.highest = 3};
  const auto connection = co_await any_broker();
  const auto response = co_await connection->call(request, one_key);
  throw_if_refused(
      response.error_code,
      fmt::format("finding the coordinator of {} {} on {}",
                  type == protocol::CoordinatorType::group ? "group" : "transactional id", key, alias()));
  brokers_[response.node_id] = {response.host, static_cast<std::uint16_t>(response.port)};
  co_return coordinators_[name] = response.node_id;
}

Duration Cluster::round_trip(BrokerId id) const {
  const auto slot = slots_.find(id);
  if (slot == slots_.end() || !slot->second.connection) return Duration{0};
  const Connection& own = *slot->second.connection;
  // The first few answers of a busy broker make it look distant. The connection to any broker has had more.
  const auto any = slots_.find(BrokerId{});
  if (any == slots_.end() || !any->second.connection || any->second.connection->address() != own.address())
    return own.round_trip();
  return std::min(own.round_trip(), any->second.connection->round_trip());
}

Task<std::shared_ptr<Connection>> Cluster::shared(BrokerId id) {
  Slot& slot = slots_[id];
  if (slot.connection && brokers_.contains(id) && slot.connection->address() != brokers_.at(id)) {
    slot.connection->close("the broker has a new address");
  }
  if (slot.connection && slot.connection->is_open()) co_return slot.connection;
  if (slot.opening) {
    co_await slot.opened.wait();
  } else {
    slot.opening = true;
    try {
      Task<std::shared_ptr<Connection>> opening = id.known() ? connect(id) : connect_to_any();
      slot.connection = co_await std::move(opening);
      slot.failure = nullptr;
    } catch (const Error&) {
      slot.failure = std::current_exception();
    }
    slot.opening = false;
    slot.opened.notify();
  }
  if (slot.failure) std::rethrow_exception(slot.failure);
  co_return slot.connection;
}

Task<std::shared_ptr<Connection>> Cluster::connect_to_any() {
  std::vector<Address> addresses = settings_.bootstrap;
  for (const auto& [id, address] : brokers_) {
    if (std::ranges::find(addresses, address) == addresses.end()) addresses.push_back(address);
  }
  const std::string subject = fmt::format("site {}", alias());
  std::exception_ptr cause = std::make_exception_ptr(Error("it has no bootstrap.servers"));
  bool cause_lasts = false;  // A failed login says more than a broker that is down.
  for (std::size_t tried = 0; tried < addresses.size(); ++tried) {
    try {
      const Address& address = addresses[next_address_++ % addresses.size()];
      auto connection = co_await Connection::open(settings_, address);
      watch_->add(connection);
      // A listener that wants a login lets any client connect, and hangs up at its first real request.
      const protocol::MetadataRequest greeting = request_for_no_topics();
      if (!settings_.security.sasl) co_await connection->call(greeting);
      log::resolved(subject, fmt::format("site {} answers again", alias()));
      co_return connection;
    } catch (const Error& failure) {
      if (!cause_lasts) cause = std::current_exception();
      cause_lasts = cause_lasts || !is_passing(failure);
    }
  }
  try {
    std::rethrow_exception(cause);
  } catch (const Error& failure) {
    const std::string message = fmt::format("site {} is unreachable ({})", alias(), failure.what());
    report_outage(subject, message + "; waiting for it", failure);
    throw Unreachable("{}", message);
  }
}

Task<std::shared_ptr<Connection>> Cluster::connect(BrokerId id) {
  const std::vector<std::string> no_topics;
  if (!brokers_.contains(id)) co_await describe(no_topics);
  const std::string subject = fmt::format("broker {} of site {}", id.value, alias());
  if (!brokers_.contains(id)) throw Refusal(ErrorCode::broker_not_available, subject);

  std::exception_ptr cause;
  try {
    auto connection = co_await Connection::open(settings_, brokers_.at(id));
    watch_->add(connection);
    log::resolved(subject, subject + " answers again");
    co_return connection;
  } catch (const Error&) {
    cause = std::current_exception();
  }
  // Throws if the whole site is down, which is then the one thing to say.
  co_await describe(no_topics);
  if (!brokers_.contains(id)) throw Refusal(ErrorCode::broker_not_available, subject);
  try {
    std::rethrow_exception(cause);
  } catch (const Error& failure) {
    const std::string message = fmt::format("{} does not answer ({})", subject, failure.what());
    report_outage(subject, message + "; waiting for it or for new leaders", failure);
    throw Unreachable("{}", message);
  }
}

}  // namespace twinlog::client
