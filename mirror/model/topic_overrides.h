#pragma once

// The operator's standing commands on which topics a flow copies. They beat the file.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/strong.h"
#include "common/protocol/field.h"
#include "mirror/model/name_filter.h"
#include "mirror/model/schema_ids.h"

namespace twinlog::mirror {

// Each completed failover, undo and failback begins an era.
using EraNumber = Strong<struct EraNumberTag, std::int64_t>;

struct Promotion {
  enum class Stage : std::int8_t {
    lifted = 0,
    stopping = 1,  // The links stop, but the command has not finished.
    done = 2,
    sealed = 3,  // Of the reverse flow: rescued records follow, which must not be copied.
  };

  Stage stage = Stage::lifted;
  bool forced = false;
  Timestamp time = no_timestamp;  // Also tells one failover from another.
  EraNumber era;
  bool is_reversed = false;
  bool is_retired = false;
  bool is_restoring = false;  // By `twinlog restore`, with no application on the target.
  bool is_failback = false;   // Of the reverse flow, by `failback --force`.

  static void fields(auto& m, auto& field) {
    field(m.stage);
    field(m.forced);
    field(m.time);
    field(m.era, protocol::tagged(0));
    field(m.is_reversed, protocol::tagged(1));
    field(m.is_retired, protocol::tagged(2));
    field(m.is_restoring, protocol::tagged(3));
    field(m.is_failback, protocol::tagged(4));
  }
};

// What becomes of one source topic.
struct Route {
  enum class Kind : std::int8_t {
    to = 1,       // It is copied to `target`, untransformed.
    nowhere = 2,  // It is not copied.
    by_file = 3,  // A reversal passes it over.
  };

  Kind kind{};
  std::string target;
  Timestamp failover = no_timestamp;  // The one that the route leads back from.

  static void fields(auto& m, auto& field) {
    field(m.kind);
    field(m.target);
    field(m.failover);
  }
};

// Orders that name topics by patterns. The newest that matches counts.
template <class Order>
class PatternCommands {
 public:
  void add(const std::vector<std::string>& patterns, Order order) {
    std::erase_if(commands_, [&](const auto& older) {
      return older.first.include() == patterns || patterns == everything;
    });
    commands_.emplace_back(NameFilter{patterns, {}}, order);
  }

  [[nodiscard]] Order find(const std::string& topic) const {
    for (auto order = commands_.rbegin(); order != commands_.rend(); ++order) {
      if (order->first.accepts(topic)) return order->second;
    }
    return {};
  }

  // Oldest first.
  [[nodiscard]] const std::vector<std::pair<NameFilter, Order>>& all() const { return commands_; }

  static inline const std::vector<std::string> everything{".*"};

 private:
  std::vector<std::pair<NameFilter, Order>> commands_;
};

struct TopicOverrides {
  PatternCommands<bool> pauses;
  PatternCommands<Promotion> promotions;
  std::map<std::string, Promotion> promoted_topics;  // These beat the patterns.
  std::map<std::string, Route> routes;
  // In the reverse flow, a topic is also copied if both of these accept it: the filter of the flow that
  // failed over, and the patterns of that failover.
  NameFilter gained;
  NameFilter failed_over;
  PatternCommands<bool> failed_back;  // Of those, the ones that it no longer copies.
  KnownSchemas schemas;

  [[nodiscard]] Promotion promotion(const std::string& topic) const {
    const auto found = promoted_topics.find(topic);
    return found == promoted_topics.end() ? promotions.find(topic) : found->second;
  }
  [[nodiscard]] const Route* route(const std::string& topic) const {
    const auto found = routes.find(topic);
    return found == routes.end() ? nullptr : &found->second;
  }
};

}  // namespace twinlog::mirror
