#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/protocol/encoder.h"
#include "engine/groups/embedded_protocol.h"
#include "engine/groups/group_shard.h"

namespace twinlog::engine {

using protocol::ErrorCode;
using std::chrono::seconds;

class FakeTopics final : public TopicCatalog {
 public:
  void create(const std::string& name, std::int32_t partitions) {
    topics_[name] = {Uuid{{static_cast<std::uint8_t>(++version_)}}, partitions};
  }
  void grow(const std::string& name, std::int32_t partitions) {
    topics_.at(name).partition_count = partitions;
    ++version_;
  }

  [[nodiscard]] std::int64_t version() const override { return version_; }
  [[nodiscard]] std::optional<Topic> find(const std::string& name) const override {
    return topics_.contains(name) ? std::optional{topics_.at(name)} : std::nullopt;
  }
  [[nodiscard]] std::optional<std::string> name_of(const Uuid& id) const override {
    for (const auto& [name, topic] : topics_) {
      if (topic.id == id) return name;
    }
    return std::nullopt;
  }
  [[nodiscard]] std::vector<std::string> names() const override {
    std::vector<std::string> names;
    for (const auto& [name, topic] : topics_) names.push_back(name);
    return names;
  }
  [[nodiscard]] bool was_deleted(const Uuid& id) const override { return !name_of(id); }
  [[nodiscard]] Uuid id(const std::string& name) const { return topics_.at(name).id; }

 private:
  std::map<std::string, Topic> topics_;
  std::int64_t version_ = 0;
};

// Owns a shard as the coordinator does, with a clock that only pass() moves and a log in memory.
// Its one group is "g", and it starts with the topics "orders" and "refunds" of four partitions.
class ShardTest : public testing::Test {
 protected:
  ShardTest() {
    settings.initial_rebalance_delay = {};
    topics.create("orders", 4);
    topics.create("refunds", 4);
  }

  Step new_step() {
    return {.settings = &settings,
            .topics = &topics,
            .now = Instant{} + elapsed_,
            .wall = Timestamp{std::chrono::years{50}} + elapsed_,
            .unique_id = [this] { return std::to_string(++ids_); },
            .settings_of = [this](const std::string&) { return settings; }};
  }

  void run(const std::function<void(Step&)>& decide, ProducerId transaction = {}) {
    Step step = new_step();
    decide(step);
    for (const auto* list : {&step.changes, &step.proposals}) {
      for (const GroupRecord& record : *list) log.push_back({encode_group_record(record), transaction});
    }
    for (const GroupRecord& record : step.proposals) shard.apply(record, transaction);
    for (auto& [request_id, response] : step.responses) {
      EXPECT_TRUE(responses_.emplace(request_id, std::move(response)).second)
          << "a ticket was answered twice";
    }
  }

  // Ticks only when the shard has asked for it.
  void pass(Duration time) {
    const Duration end = elapsed_ + time;
    while (shard.next_tick() <= Instant{} + end) {
      elapsed_ = std::max(elapsed_, std::chrono::ceil<Duration>(shard.next_tick() - Instant{}));
      run([&](Step& step) { shard.tick(step); });
    }
    elapsed_ = end;
  }

  void restart() {
    shard = {};
    for (const auto& [record, transaction] : log) {
      shard.apply(decode_group_record(record.key, record.value), transaction);
    }
    run([&](Step& step) { shard.resume(step); });
  }

  // Keeps the last record of each key, unless it is a tombstone.
  void compact() {
    std::set<std::string> seen;
    std::ranges::reverse(log);
    std::erase_if(
        log, [&](const auto& entry) { return !seen.insert(entry.first.key).second || !entry.first.value; });
    std::ranges::reverse(log);
  }

  // "Dead" if there is no such group.
  [[nodiscard]] std::string state() const {
    std::vector<protocol::ListGroupsResponse::Group> listed;
    shard.list(listed);
    return listed.empty() ? "Dead" : listed.front().group_state;
  }

  static protocol::JoinGroupRequest joining(std::string member_id = "",
                                            std::optional<std::string> instance_id = std::nullopt,
                                            std::vector<std::int32_t> owned = {}) {
    const EmbeddedSubscription subscription{
        .version = 1, .topics = {"orders"}, .owned = {{"orders", std::move(owned)}}};
    return {.group_id = "g",
            .session_timeout_ms = 10'000,
            .rebalance_timeout_ms = 30'000,
            .member_id = std::move(member_id),
            .group_instance_id = std::move(instance_id),
            .protocol_type = "consumer",
            .protocols = {{"range", Bytes{protocol::encode(subscription, {.version = 1})}}}};
  }

  // By default in the last version that needs no round trip for an id.
  RequestId join(const protocol::JoinGroupRequest& request, protocol::Version version = 3) {
    const RequestId request_id{++request_ids_};
    run([&](Step& step) { shard.join(request, {.id = "app", .version = version}, request_id, step); });
    return request_id;
  }

  RequestId sync(const protocol::JoinGroupResponse& member,
                 std::vector<protocol::SyncGroupRequest::Assignment> assignments = {}) {
    const RequestId request_id{++request_ids_};
    const protocol::SyncGroupRequest request{.group_id = "g",
                                             .generation_id = member.generation_id,
                                             .member_id = member.member_id,
                                             .assignments = std::move(assignments)};
    run([&](Step& step) { shard.sync(request, request_id, step); });
    return request_id;
  }

  [[nodiscard]] bool answered(RequestId request_id) const { return responses_.contains(request_id); }
  [[nodiscard]] protocol::JoinGroupResponse joined(RequestId request_id) const {
    return std::get<protocol::JoinGroupResponse>(responses_.at(request_id));
  }
  [[nodiscard]] protocol::SyncGroupResponse synced(RequestId request_id) const {
    return std::get<protocol::SyncGroupResponse>(responses_.at(request_id));
  }

  ErrorCode heartbeat(const protocol::JoinGroupResponse& member,
                      const std::optional<std::string>& instance_id = std::nullopt) {
    ErrorCode error{};
    const protocol::HeartbeatRequest request{"g", member.generation_id, member.member_id, instance_id};
    run([&](Step& step) { error = shard.heartbeat(request, step); });
    return error;
  }

  ErrorCode leave(const protocol::LeaveGroupRequest::Member& member) {
    ErrorCode error{};
    run([&](Step& step) {
      error = shard.leave({.group_id = "g", .members = {member}}, step).members.at(0).error_code;
    });
    return error;
  }

  ErrorCode commit(const TopicPartition& partition, std::int64_t offset, Committer committer = {},
                   ProducerId transaction = {}, const std::string& metadata = "") {
    committer.version = 9;
    committer.transactional = transaction.known();
    ErrorCode error{};
    const auto decide = [&](Step& step) {
      const CommittedOffset value{.offset = Offset{offset},
                                  .metadata = metadata,
                                  .commit_time = step.wall,
                                  .topic_id = topics.id(partition.topic)};
      error = shard.commit("g", committer, {{partition, value}}, step).at(0);
    };
    run(decide, transaction);
    return error;
  }

  GroupConfig settings;
  FakeTopics topics;
  GroupShard shard;
  std::vector<std::pair<EncodedRecord, ProducerId>> log;

 private:
  Duration elapsed_{};
  int ids_ = 0;
  std::uint64_t request_ids_ = 0;
  std::map<RequestId, DeferredResponse> responses_;
};

}  // namespace twinlog::engine
