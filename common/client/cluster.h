#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/client/connection.h"
#include "common/client/errors.h"

namespace twinlog::client {

struct TopicLayout {
  protocol::ErrorCode error{};
  Uuid id;                        // None before Kafka 2.8.
  std::vector<BrokerId> leaders;  // By partition; none while a partition has no leader.
};

using TopicLayouts = std::map<std::string, TopicLayout>;

// A client's view of one site, on one loop: its brokers, its topics' leaders and shared connections.
// It never creates a topic by asking for it, and it retries nothing: callers know what is safe to repeat.
// A site or broker that cannot be reached is logged once, and throws Unreachable.
class Cluster {
 public:
  explicit Cluster(SiteSettings settings) : settings_(std::move(settings)) {}
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // Each asks the site afresh. A topic that is missing has an error.
  Task<TopicLayouts> describe(std::vector<std::string> topics);
  Task<TopicLayout> describe_topic(std::string topic);
  Task<TopicLayouts> describe_all();

  // These two remember their answers until told to forget. They throw Refusal if there is none.
  Task<BrokerId> leader_of(TopicPartition partition);
  Task<BrokerId> coordinator_of(std::string group);
  void forget_leaders(const std::string& topic) { leaders_.erase(topic); }
  void forget_coordinator(const std::string& group) { coordinators_.erase(group); }

  // Shared connections, for requests that the broker answers at once.
  Task<std::shared_ptr<Connection>> any_broker() { return shared(BrokerId{}); }
  Task<std::shared_ptr<Connection>> broker(BrokerId id) { return shared(id); }
  Task<std::shared_ptr<Connection>> controller() { return shared(controller_); }
  // A connection of the caller's own, for long polls and streams of data. The caller closes it.
  Task<std::shared_ptr<Connection>> connect(BrokerId id);

  [[nodiscard]] const SiteSettings& settings() const { return settings_; }
  [[nodiscard]] const std::string& alias() const { return settings_.alias; }
  // As of the last description.
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::map<BrokerId, Address>& brokers() const { return brokers_; }

 private:
  struct Slot {
    std::shared_ptr<Connection> connection;
    bool opening = false;
    std::exception_ptr failure;  // Of the last attempt, for those who waited on it.
    io::Event opened;
  };

  Task<TopicLayouts> fetch_metadata(std::optional<std::vector<std::string>> topics);
  Task<std::shared_ptr<Connection>> shared(BrokerId id);
  Task<std::shared_ptr<Connection>> connect_to_any();

  SiteSettings settings_;
  std::string id_;
  BrokerId controller_;
  std::map<BrokerId, Address> brokers_;
  std::map<std::string, std::vector<BrokerId>> leaders_;
  std::map<std::string, BrokerId> coordinators_;
  std::map<BrokerId, Slot> slots_;  // The slot of no broker holds a connection to any.
  std::size_t next_address_ = 0;
};

}  // namespace twinlog::client
