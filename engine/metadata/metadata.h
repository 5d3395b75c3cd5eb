#pragma once

#include <functional>
#include <memory>

#include "common/io/task.h"
#include "engine/metadata/image.h"
#include "engine/metadata/outcome.h"
#include "engine/settings/broker_config.h"
#include "engine/settings/topic_config.h"

namespace twinlog::engine {

class Controller;
class MetadataStore;
struct Settings;

// This node's view of the cluster, and the way to change it: decide, persist, apply. Belongs to one loop.
class Metadata {
 public:
  // Told of a change as it is applied, before the request that made it is answered. `before` is null for a
  // new topic and `after` for a deleted one; with both, partitions were added or config_of() may differ. It
  // must not throw.
  using TopicListener = std::function<void(const Topic* before, const Topic* after)>;
  using Decide = std::function<Decision(const Controller&)>;

  // Replays the store. Throws Error if that is damaged.
  Metadata(Settings settings, std::string cluster_id, std::unique_ptr<MetadataStore> store);
  ~Metadata();
  Metadata(const Metadata&) = delete;
  Metadata& operator=(const Metadata&) = delete;

  [[nodiscard]] BrokerId node_id() const;
  [[nodiscard]] const std::string& cluster_id() const;
  [[nodiscard]] const Image& image() const;
  // For decisions that are not to be stored.
  [[nodiscard]] const Controller& controller() const;
  // The same object for life. Its members change when an operator changes them.
  [[nodiscard]] const BrokerConfig& config() const;
  // The topic's overrides on top of the broker's defaults. Worked out at each call.
  [[nodiscard]] TopicConfig config_of(const Topic& topic) const;

  // Reports changes from now on, to listeners in the order of their subscribing.
  void subscribe(TopicListener listener);

  // Calls `decide` once earlier changes are applied, then stores and applies its records, all or none.
  // A store that fails gives KAFKA_STORAGE_ERROR.
  Task<Outcome> change(const Decide& decide);
  // Creates the topic unless it exists, with the broker's defaults or those of an internal topic.
  Task<Outcome> ensure_topic(std::string name);
  // An id that was never given out before. Unknown if the store fails.
  Task<ProducerId> next_producer_id();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlog::engine
