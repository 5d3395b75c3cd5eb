#pragma once

#include <algorithm>
#include <list>
#include <map>

#include "common/client/cluster.h"
#include "mirror/pipeline/pipeline.h"

namespace twinlog::mirror {

// From this round trip on, one connection's window limits the rate before the machines do.
inline constexpr Duration distant_round_trip{5};

// Spreads links over the channels to their brokers: one to a near broker, and several to a distant one.
// A link keeps its channel, and so its order. Channels last as long as this does.
template <class Channel>
class ConnectionPool {
 public:
  static constexpr std::size_t most_to_a_broker = 16;

  // `arguments` make a new channel, if one is needed.
  Channel& add(LinkId link, BrokerId broker, Duration round_trip, auto&&... arguments) {
    std::list<Entry>& entries = by_broker_[broker];
    auto least = std::ranges::min_element(entries, {}, &Entry::links);
    if (entries.empty() ||
        (least->links > 0 && round_trip >= distant_round_trip && entries.size() < most_to_a_broker)) {
      least = entries.emplace(entries.end(), arguments...);
      least->channel.start();
    }
    ++least->links;
    by_link_[link] = &*least;
    return least->channel;
  }

  void remove(LinkId link) { --by_link_.extract(link).mapped()->links; }

  void for_each(auto visit) {
    for (auto& [broker, entries] : by_broker_) {
      for (Entry& entry : entries) visit(entry.channel);
    }
  }

 private:
  struct Entry {
    explicit Entry(auto&... arguments) : channel(arguments...) {}

    Channel channel;
    std::size_t links = 0;
  };

  std::map<BrokerId, std::list<Entry>> by_broker_;
  std::map<LinkId, Entry*> by_link_;
};

}  // namespace twinlog::mirror
