#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/replica_placement.h"
#include "common/client/connection.h"
#include "common/client/errors.h"
#include "common/client/metadata_poll.h"
#include "common/io/mutex.h"
#include "common/protocol/enums.h"

namespace twinlog::client {

// The lists are by partition.
struct TopicLayout {
  protocol::ErrorCode error{};
  Uuid id;                          // None before Kafka 2.8.
  std::vector<BrokerId> leaders;    // None while a partition has no leader.
  std::vector<LeaderEpoch> epochs;  // None before Kafka 2.1.
  std::int32_t under_replicated = 0;
  std::vector<Replicas> replicas;
  std::vector<Replicas> isr;
  bool is_internal = false;
  bool is_unconfirmed = false;  // Only one of several brokers has responded, and it may be fenced.

  [[nodiscard]] std::int32_t partition_count() const { return static_cast<std::int32_t>(leaders.size()); }
  [[nodiscard]] std::vector<TopicPartition> partitions(const std::string& topic) const;
};
using TopicLayouts = std::map<std::string, TopicLayout>;

std::vector<TopicPartition> partitions_of(const TopicLayouts& topics);

// A client's view of one site, on one loop: its brokers, its topics' leaders and shared connections.
// It never creates a topic by asking for it, and it retries nothing: callers know what is safe to repeat.
// A site or broker that cannot be reached is logged once, and throws ErrorKind::unreachable.
class Cluster {
 public:
  // Clients of one site on one loop should share a watch.
  explicit Cluster(SiteSettings settings,
                   std::shared_ptr<TimeoutWatch> watch = std::make_shared<TimeoutWatch>())
      : settings_(std::move(settings)), watch_(std::move(watch)), poll_(settings_, *watch_) {}

  // Each asks the site afresh, through several brokers, and follows the highest leader epoch that any
  // reports. A topic that is missing has an error.
  Task<TopicLayouts> describe(std::vector<std::string> topics);
  Task<TopicLayout> describe_topic(std::string topic);
  Task<TopicLayouts> describe_all();
  Task<> describe_brokers();
  // One broker's own view, which is not merged or remembered. An unknown id stands for any broker.
  Task<TopicLayouts> describe_at(BrokerId id, std::vector<std::string> topics);

  // These two remember their results until told to forget, and check them after five seconds, since a broker
  // that was replaced may never say so. They throw ErrorKind::kafka if there is none.
  Task<BrokerId> leader_of(TopicPartition partition);
  Task<BrokerId> coordinator_of(std::string key,
                                protocol::CoordinatorType type = protocol::CoordinatorType::group);
  // The same in two steps, for many partitions: one description at most, and then no I/O.
  Task<> look_up_leaders(const std::vector<TopicPartition>& partitions);
  [[nodiscard]] BrokerId known_leader(const TopicPartition& partition) const;
  void forget_leaders(const std::string& topic) { leaders_.erase(topic); }
  void forget_coordinator(const std::string& key,
                          protocol::CoordinatorType type = protocol::CoordinatorType::group) {
    coordinators_.erase({type, key});
  }

  // Shared connections, for requests that the broker completes at once.
  Task<std::shared_ptr<Connection>> any_broker() { return shared(BrokerId{}); }
  Task<std::shared_ptr<Connection>> broker(BrokerId id) { return shared(id); }
  Task<std::shared_ptr<Connection>> controller() { return shared(controller_); }
  // A connection of the caller's own, for long polls and streams of data.
  Task<std::shared_ptr<Connection>> connect(BrokerId id);

  [[nodiscard]] const SiteSettings& settings() const { return settings_; }
  [[nodiscard]] const std::string& alias() const { return settings_.alias; }
  // For the requests that carry their timeout.
  [[nodiscard]] std::int32_t timeout_ms() const {
    return static_cast<std::int32_t>(settings_.request_timeout.count());
  }
  // As of the last description.
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::map<BrokerId, Address>& brokers() const { return brokers_; }
  [[nodiscard]] const Racks& racks() const { return racks_; }
  [[nodiscard]] BrokerId controller_id() const { return controller_; }
  // As seen on the shared connection to the broker. Zero if there has been none.
  [[nodiscard]] Duration round_trip(BrokerId id) const;
  // When the shared connection to the broker last had to be opened again, as it has after a restart. What
  // the broker said before then may no longer hold. Instant{} if it never had to.
  [[nodiscard]] Instant reconnected_at(BrokerId id) const;
  // The same, once that connection is known to be alive. So it also holds for those that were open before.
  Task<Instant> check_reconnected_at(BrokerId id);

 private:
  struct Slot {
    std::shared_ptr<Connection> connection;
    io::SingleFlight opening;
    Instant reconnected_at;
  };

  struct Leaders {
    protocol::ErrorCode error{};
    std::vector<BrokerId> by_partition;
    Instant described;
  };

  [[nodiscard]] bool has_recent_leader(const TopicPartition& partition) const;
  void take_brokers(const protocol::MetadataResponse& response);
  Task<> check_brokers();
  Task<TopicLayouts> fetch_metadata(protocol::MetadataRequest request);
  Task<> open_shared(BrokerId id);
  Task<std::shared_ptr<Connection>> shared(BrokerId id);
  Task<std::shared_ptr<Connection>> connect_to_any();

  SiteSettings settings_;
  std::shared_ptr<TimeoutWatch> watch_;
  MetadataPoll poll_;
  std::string id_;
  BrokerId controller_;
  std::map<BrokerId, Address> brokers_;
  std::optional<Instant> described_;
  Racks racks_;
  io::SingleFlight checking_brokers_;
  std::map<std::string, Leaders> leaders_;
  std::map<std::pair<protocol::CoordinatorType, std::string>, BrokerId> coordinators_;
  std::map<BrokerId, Slot> slots_;  // The slot of no broker holds a connection to any.
  std::size_t next_address_ = 0;
};

}  // namespace twinlog::client
