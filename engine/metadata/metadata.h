#pragma once

#include <functional>
#include <memory>

#include "common/io/event.h"
#include "engine/metadata/api_error.h"
#include "engine/metadata/metadata_image.h"
#include "engine/metadata/store.h"
#include "engine/settings/broker_config.h"
#include "engine/settings/topic_config.h"

namespace twinlog::engine {

class Controller;
struct Settings;

// This node's view of the cluster, and the way to change it. Any node decides for itself, and the store takes
// its records only if they rest on the latest image. Belongs to one loop.
class Metadata {
 public:
  // Told of a change as it is applied, before the request that made it gets its response. `before` is null
  // for a new topic and `after` for a deleted one; with both, its partitions or config_of() may differ. It
  // must not throw.
  using TopicListener = std::function<void(const Topic* before, const Topic* after)>;
  using Decide = std::function<Decision(const Controller&)>;
  // Called with each ClusterCreated record before it is applied. It throws to reject another cluster's
  // metadata.
  using IdentityCheck = std::function<void(const ClusterCreated&)>;

  // It is empty until it has caught up. The store must outlive it.
  Metadata(Settings settings, MetadataStore& store, IdentityCheck check_identity = {});
  ~Metadata();
  Metadata(const Metadata&) = delete;
  Metadata& operator=(const Metadata&) = delete;

  [[nodiscard]] const Settings& settings() const;
  [[nodiscard]] BrokerId node_id() const;
  [[nodiscard]] const std::string& cluster_id() const { return image().cluster().identity.id; }
  [[nodiscard]] const MetadataImage& image() const;
  [[nodiscard]] MetadataOffset offset() const;
  [[nodiscard]] MetadataEntryId last_entry() const;
  // Names an entry that this node applied before it restarted. Call it before the first catch_up().
  void expect_entry(MetadataEntryId entry);
  // Whether the log ends before that entry, or has another in its place. It was then restored from a backup.
  [[nodiscard]] bool lacks_expected_entry() const;
  [[nodiscard]] bool loaded() const { return offset() > MetadataOffset{0}; }
  // Whether it is the only broker, and its settings name no other node.
  [[nodiscard]] bool is_alone() const;
  // For decisions that are not to be stored.
  [[nodiscard]] const Controller& controller() const;
  // The same object for life. Its members change when an operator changes them.
  [[nodiscard]] const BrokerConfig& config() const;
  // The topic's overrides on top of the broker's defaults. Worked out at each call.
  [[nodiscard]] TopicConfig config_of(const Topic& topic) const;

  // Reports changes from now on, to listeners in the order of their subscribing.
  void subscribe(TopicListener listener);
  // Notified after every change.
  [[nodiscard]] io::Event& changed() const;

  // Applies all that the store holds, waiting up to `wait` for a new entry. Throws Error if it cannot be
  // reached.
  Task<> catch_up(Duration wait = {});
  // Calls `decide` on the latest image, and again if another node gets ahead. Then it stores and applies the
  // records, all or none. A disk that refuses gives KAFKA_STORAGE_ERROR. A store that stays unreachable
  // gives REQUEST_TIMED_OUT, and the change may then still happen, but not after a later one has had another
  // response.
  Task<ApiError> change(const Decide& decide);
  // The same for periodic checks: the store is not contacted unless this node's image calls for a
  // change. True if one was stored.
  Task<bool> change_if_due(const Decide& decide);
  // Creates the topic unless it exists, with the broker's defaults or those of an internal topic.
  Task<ApiError> ensure_topic(std::string name);
  // An id that was never given out before. Unknown if the store fails.
  Task<ProducerId> next_producer_id();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The node cannot go on. It is not an Error, so that nothing retries it.
class FatalError : public std::runtime_error {
 public:
  template <class... Args>
  explicit FatalError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace twinlog::engine
