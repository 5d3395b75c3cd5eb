#pragma once

#include <map>
#include <memory>
#include <random>

#include "common/base/clock.h"
#include "common/protocol/messages/fetch.h"

namespace twinlog::engine {

// The partitions that one consumer fetches, and the offsets last sent for each (KIP-227).
// A consumer that keeps no session has one for a single request.
class FetchSession {
 public:
  // A request names topics either by name or by id.
  struct Key {
    std::string topic;
    Uuid topic_id;
    std::int32_t partition = 0;

    friend auto operator<=>(const Key&, const Key&) = default;
  };
  struct Wanted {
    Key key;
    protocol::FetchRequest::Partition request;
  };

  // Adds, changes and forgets partitions as the request says.
  void update(const protocol::FetchRequest& request);
  // Those that got records most recently come last, so that a limit on bytes starves none.
  [[nodiscard]] std::vector<Wanted> wanted() const;
  // Records the response. False if it holds nothing new, and so may be left out of the response.
  bool record_response(const Key& key, const protocol::FetchResponse::Partition& result);

  [[nodiscard]] std::int32_t id() const { return id_; }

 private:
  friend class FetchSessions;

  struct Entry {
    protocol::FetchRequest::Partition request;
    std::int64_t turn = 0;
    std::optional<std::array<Offset, 3>> last_sent;  // High watermark, last stable and start offsets.
  };

  std::map<Key, Entry> entries_;
  std::int64_t next_turn_ = 0;
  std::int32_t id_ = 0;  // 0 unless it is kept.
  std::int32_t next_epoch_ = 1;
  bool by_topic_id_ = false;
  Instant last_used_;
};

// The sessions that the node keeps. Does no I/O and reads no clock.
class FetchSessions {
 public:
  // All sessions together. Past it, readers are served without one.
  static constexpr std::size_t partition_limit = 500'000;
  // A full cache gives up a session only after this long without a request.
  static constexpr Duration idle_limit = std::chrono::minutes{2};

  struct Opened {
    protocol::ErrorCode error = protocol::ErrorCode::none;
    std::shared_ptr<FetchSession> session;  // Null with an error.
  };

  explicit FetchSessions(std::uint32_t seed) : random_(seed) {}

  // Finds, starts or ends the session that the request names, and applies the request to it.
  Opened open(const protocol::FetchRequest& request, bool by_topic_id, std::size_t slots, Instant now);

 private:
  Opened resume(const protocol::FetchRequest& request, bool by_topic_id, Instant now);
  void keep(const std::shared_ptr<FetchSession>& session, std::size_t slots, Instant now);
  void end(std::int32_t id);

  std::map<std::int32_t, std::shared_ptr<FetchSession>> sessions_;
  std::size_t partition_count_ = 0;
  std::minstd_rand random_;  // So that an id from before a restart is unlikely to be in use.
};

}  // namespace twinlog::engine
