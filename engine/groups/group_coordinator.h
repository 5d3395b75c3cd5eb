#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/io/event.h"
#include "common/io/mutex.h"
#include "common/io/scope.h"
#include "common/io/task.h"
#include "common/protocol/error_code.h"
#include "common/records/batch.h"
#include "engine/groups/group_shard.h"

namespace twinlog::engine {

class Metadata;
class Partitions;

// Runs a GroupShard for each partition of __consumer_offsets that this node leads: gives it the time and the
// topics, stores what it decides, and holds every response back until all that the response rests on is
// committed. Belongs to one loop.
class GroupCoordinator {
 public:
  using Change = std::function<void(GroupShard&, Step&)>;
  using Query = std::function<void(const GroupShard&, const Step&)>;
  using DeferredChange = std::function<void(GroupShard&, RequestId, Step&)>;

  // A standalone node replays the stored groups here, and throws Error if they cannot be read.
  GroupCoordinator(Metadata& metadata, Partitions& partitions);
  ~GroupCoordinator();
  GroupCoordinator(const GroupCoordinator&) = delete;
  GroupCoordinator& operator=(const GroupCoordinator&) = delete;

  // Call it when this node's part in __consumer_offsets may have changed.
  void follow_leadership();
  // Ends sessions and rebalances and expires offsets, for as long as the loop runs.
  Task<> run_timers();

  // These call the function on the group's shard before they first suspend, unless they refuse at once.
  // After an error, disregard what it found. With a producer, the records are part of its transaction.
  Task<protocol::ErrorCode> change(const std::string& group_id, const Change& decide,
                                   records::ProducerStamp producer = {});
  Task<protocol::ErrorCode> query(const std::string& group_id, const Query& look);
  Task<protocol::ErrorCode> query_all(const Query& look);
  // Also waits for the deferred response.
  Task<protocol::ErrorCode> hold(const std::string& group_id, const DeferredChange& decide,
                                 DeferredResponse& response);

  // Where the group is stored. Nothing before __consumer_offsets exists.
  [[nodiscard]] std::optional<TopicPartition> partition_of(const std::string& group_id) const;

 private:
  class Catalog;
  struct Shard;

  // Loads it if need be, a large one in the background. Null if this node does not lead it.
  std::shared_ptr<Shard> find_shard(const std::optional<TopicPartition>& name);
  void load(Shard& shard);
  Task<> load_in_background(std::shared_ptr<Shard> shard);
  void finish_loading(Shard& shard, GroupShard groups, Instant start);
  protocol::ErrorCode take_step(Shard& shard, const Change& decide, records::ProducerStamp producer = {});
  void expire_offsets(Shard& shard);
  [[nodiscard]] Step new_step() const;

  Metadata* metadata_;
  Partitions* partitions_;
  std::unique_ptr<Catalog> catalog_;
  std::map<std::int32_t, std::shared_ptr<Shard>> shards_;
  std::uint64_t last_request_id_ = 0;
  Instant alarm_ = no_deadline;  // When run_timers() will next wake by itself.
  bool leadership_changed_ = false;
  io::Event alarm_moved_;
  io::Mutex loading_;
  io::Scope tasks_;
};

}  // namespace twinlog::engine
