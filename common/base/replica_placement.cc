#include "common/base/replica_placement.h"

#include <algorithm>
#include <set>
#include <tuple>
#include "common/base/require.h"

namespace twinlog {
namespace {

class ReplicaPlacer {
 public:
  ReplicaPlacer(const Racks& brokers, const std::vector<ReplicaRequirement>& requirements)
      : racks_(&brokers) {
    for (const auto& [id, rack] : brokers) {
      order_.push_back(id);
      rack_names_.insert(rack);
    }
    std::size_t total = 0;
    for (const ReplicaRequirement& requirement : requirements) total += requirement.count;
    fair_share_ = total / brokers.size();
    extras_ = total % brokers.size();
  }

  // Goes through the lists column by column, so that a broker above its share gives up followers first.
  void keep(const ReplicaRequirement& requirement, std::size_t column, Replicas& chosen) {
    if (column >= requirement.present.size() || chosen.size() == requirement.count) return;
    const BrokerId broker = requirement.present[column];
    if (!racks_->contains(broker) || held_[broker] > fair_share_) return;
    if (neighbours(broker, chosen) > 0 && !has_room_to_share_a_rack(requirement, chosen)) return;
    if (held_[broker] == fair_share_) {
      if (extras_ == 0) return;
      --extras_;
    }
    add(broker, chosen);
  }

  void fill(const ReplicaRequirement& requirement, std::size_t turn, Replicas& chosen) {
    require(requirement.count <= order_.size());
    while (chosen.size() < requirement.count) {
      // Shifting with each round keeps a dead broker's partitions from all falling to one other.
      const std::size_t start = turn + (chosen.empty() ? 0 : turn / order_.size());
      const auto cost = [&](std::size_t index) {
        const BrokerId broker = order_[index];
        return std::tuple{std::ranges::count(chosen, broker), neighbours(broker, chosen), held_[broker],
                          (index + order_.size() - (start % order_.size())) % order_.size()};
      };
      std::size_t best = 0;
      for (std::size_t index = 1; index < order_.size(); ++index) {
        if (cost(index) < cost(best)) best = index;
      }
      add(order_[best], chosen);
    }
  }

  void choose_leader(Replicas& chosen) {
    const auto leader = std::ranges::min_element(chosen, {}, [&](BrokerId broker) { return led_[broker]; });
    ++led_[*leader];
    std::rotate(chosen.begin(), leader, std::next(leader));
  }

  // The first choice knew nothing of the later lists.
  void choose_leader_again(Replicas& chosen) {
    --led_[chosen.front()];
    choose_leader(chosen);
  }

 private:
  [[nodiscard]] std::ptrdiff_t neighbours(BrokerId broker, const Replicas& chosen) const {
    return std::ranges::count(chosen, racks_->at(broker), [&](BrokerId other) { return racks_->at(other); });
  }

  [[nodiscard]] bool has_room_to_share_a_rack(const ReplicaRequirement& requirement,
                                              const Replicas& chosen) const {
    std::set<std::string_view> used;
    for (const BrokerId broker : chosen) used.insert(racks_->at(broker));
    return requirement.count - chosen.size() > rack_names_.size() - used.size();
  }

  void add(BrokerId broker, Replicas& chosen) {
    chosen.push_back(broker);
    ++held_[broker];
  }

  const Racks* racks_;
  std::vector<BrokerId> order_;
  std::set<std::string_view> rack_names_;
  std::size_t fair_share_ = 0;
  std::size_t extras_ = 0;  // How many more brokers may keep one replica above the share.
  std::map<BrokerId, std::size_t> held_;
  std::map<BrokerId, std::size_t> led_;
};

}  // namespace

std::vector<Replicas> place_replicas(const Racks& brokers,
                                     const std::vector<ReplicaRequirement>& requirements,
                                     std::size_t rotation) {
  ReplicaPlacer placer{brokers, requirements};
  std::vector<Replicas> lists(requirements.size());
  std::size_t columns = 0;
  for (const ReplicaRequirement& requirement : requirements)
    columns = std::max(columns, requirement.present.size());
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t index = 0; index < requirements.size(); ++index)
      placer.keep(requirements[index], column, lists[index]);
  }
  for (std::size_t index = 0; index < requirements.size(); ++index) {
    placer.fill(requirements[index], rotation + index, lists[index]);
    placer.choose_leader(lists[index]);
  }
  for (Replicas& list : lists) placer.choose_leader_again(list);
  return lists;
}

Replicas without(Replicas some, const Replicas& others) {
  std::erase_if(some, [&](BrokerId broker) { return has(others, broker); });
  return some;
}

std::string to_string(const Replicas& replicas) {
  std::string list;
  for (const BrokerId broker : replicas) list += (list.empty() ? "" : ",") + std::to_string(broker.value);
  return list;
}

}  // namespace twinlog
