#include "engine/groups/assignors.h"

#include <algorithm>
#include <utility>

namespace twinlog::engine {
namespace {

// Members are numbered as in the problem. Those with the same subscription form a cohort, so finding a
// topic's least loaded subscriber takes one look at each cohort rather than at each member.
class UniformAssignment {
 public:
  explicit UniformAssignment(const AssignmentProblem& problem)
      : problem_(&problem), shares_(problem.members.size()) {
    std::map<std::vector<Uuid>, std::size_t> numbers;
    for (std::size_t member = 0; member < shares_.size(); ++member) {
      const auto [cohort, is_new] = numbers.try_emplace(problem.members[member].topics, cohorts_.size());
      if (is_new) {
        cohorts_.emplace_back();
        for (const Uuid& topic : cohort->first) cohorts_of_topic_[topic].push_back(cohort->second);
      }
      cohort_of_member_.push_back(cohort->second);
      cohorts_[cohort->second].insert(load_of(member));
    }
  }

  std::vector<PartitionSet> solve() && {
    place_all_but(keep_previous());
    bool moved = true;
    while (moved) moved = level();
    return std::move(shares_);
  }

 private:
  using Load = std::pair<std::size_t, std::size_t>;  // A count of partitions, and the member that has them.

  PartitionSet keep_previous() {
    PartitionSet kept;
    for (std::size_t number = 0; number < shares_.size(); ++number) {
      const AssignmentProblem::Member& member = problem_->members[number];
      for (const PartitionId& partition : member.previous) {
        const bool wanted = std::ranges::binary_search(member.topics, partition.topic) &&
                            partition.index < problem_->partition_counts.at(partition.topic);
        if (wanted && kept.insert(partition).second) toggle(number, partition);
      }
    }
    return kept;
  }

  void place_all_but(const PartitionSet& kept) {
    for (const auto& [topic, count] : problem_->partition_counts) {
      for (PartitionId partition{topic, 0}; partition.index < count; ++partition.index) {
        if (!kept.contains(partition)) toggle(lightest_subscriber(topic).second, partition);
      }
    }
  }

  // One round in which the heaviest members give partitions away. False if none could.
  bool level() {
    std::set<Load> givers;
    for (std::size_t member = 0; member < shares_.size(); ++member) givers.insert(load_of(member));
    bool moved = false;
    while (!givers.empty()) {
      const std::size_t giver = givers.extract(std::prev(givers.end())).value().second;
      const auto [taker, partition] = best_gift(giver);
      if (taker.first + 1 >= shares_[giver].size()) continue;
      givers.erase(taker);
      toggle(giver, partition);
      toggle(taker.second, partition);
      givers.insert({load_of(giver), load_of(taker.second)});
      moved = true;
    }
    return moved;
  }

  // The lightest member that could take one of the giver's partitions, and that partition.
  [[nodiscard]] std::pair<Load, PartitionId> best_gift(std::size_t giver) const {
    const PartitionSet& share = shares_[giver];
    std::pair<Load, PartitionId> best{load_of(giver), {}};
    for (auto next = share.begin(); next != share.end(); next = share.upper_bound({next->topic, INT32_MAX})) {
      best = std::min(best, {lightest_subscriber(next->topic), *next});
      if (cohorts_.size() == 1) break;  // Every topic would give the same response.
    }
    return best;
  }

  [[nodiscard]] Load lightest_subscriber(const Uuid& topic) const {
    Load lightest{SIZE_MAX, 0};
    for (const std::size_t cohort : cohorts_of_topic_.at(topic)) {
      lightest = std::min(lightest, *cohorts_[cohort].begin());
    }
    return lightest;
  }

  // Gives the member the partition, or takes it away if the member has it.
  void toggle(std::size_t member, const PartitionId& partition) {
    std::set<Load>& cohort = cohorts_[cohort_of_member_[member]];
    cohort.erase(load_of(member));
    if (shares_[member].erase(partition) == 0) shares_[member].insert(partition);
    cohort.insert(load_of(member));
  }

  [[nodiscard]] Load load_of(std::size_t member) const { return {shares_[member].size(), member}; }

  const AssignmentProblem* problem_;
  std::vector<PartitionSet> shares_;
  std::vector<std::set<Load>> cohorts_;
  std::vector<std::size_t> cohort_of_member_;
  std::map<Uuid, std::vector<std::size_t>> cohorts_of_topic_;
};

}  // namespace

std::vector<PartitionSet> assign_uniformly(const AssignmentProblem& problem) {
  return UniformAssignment{problem}.solve();
}

std::vector<PartitionSet> assign_ranges(const AssignmentProblem& problem) {
  std::map<Uuid, std::vector<std::size_t>> subscribers;
  for (std::size_t member = 0; member < problem.members.size(); ++member) {
    for (const Uuid& topic : problem.members[member].topics) subscribers[topic].push_back(member);
  }
  std::vector<PartitionSet> shares(problem.members.size());
  for (const auto& [topic, members] : subscribers) {
    const std::int32_t count = problem.partition_counts.at(topic);
    auto members_left = static_cast<std::int32_t>(members.size());
    std::int32_t next = 0;
    for (const std::size_t member : members) {
      const std::int32_t end = next + ((count - next + members_left - 1) / members_left);
      for (; next < end; ++next) shares[member].insert({topic, next});
      --members_left;
    }
  }
  return shares;
}

std::vector<std::string> enabled_assignors(const std::vector<std::string>& setting) {
  std::vector<std::string> names;
  for (const std::string& entry : setting) {
    if (entry == "uniform" || entry.ends_with(".UniformAssignor")) names.emplace_back("uniform");
    if (entry == "range" || entry.ends_with(".RangeAssignor")) names.emplace_back("range");
  }
  if (names.empty()) names.emplace_back("uniform");
  return names;
}

Assignor assignor_named(std::string_view name) { return name == "range" ? assign_ranges : assign_uniformly; }

}  // namespace twinlog::engine
