#include "engine/groups/assignors.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace twinlog::engine {
namespace {

Uuid topic(std::size_t number) { return Uuid{{static_cast<std::uint8_t>(number + 1)}}; }

AssignmentProblem random_problem(unsigned seed) {
  std::mt19937 random{seed};
  AssignmentProblem problem;
  problem.members.resize(1 + (random() % 8));
  for (std::size_t number = 0; number < 5; ++number) {
    for (AssignmentProblem::Member& member : problem.members) {
      // Earlier shares may overlap, and name partitions that are gone.
      member.previous.insert({topic(number), static_cast<std::int32_t>(random() % 12)});
      if (random() % 2 == 0) continue;
      member.topics.push_back(topic(number));
      problem.partition_counts.emplace(topic(number), 1 + (random() % 12));
    }
  }
  return problem;
}

bool subscribes(const AssignmentProblem::Member& member, const PartitionId& partition) {
  return std::ranges::binary_search(member.topics, partition.topic);
}

TEST(Assignors, GiveEachPartitionToExactlyOneSubscriber) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    const AssignmentProblem problem = random_problem(seed);
    const std::vector<PartitionSet> shares = (seed % 2 == 0 ? assign_uniformly : assign_ranges)(problem);
    std::multiset<PartitionId> given;
    for (std::size_t member = 0; member < shares.size(); ++member) {
      for (const PartitionId& partition : shares[member]) {
        EXPECT_TRUE(subscribes(problem.members[member], partition)) << "seed " << seed;
        given.insert(partition);
      }
    }
    std::multiset<PartitionId> all;
    for (const auto& [id, count] : problem.partition_counts) {
      for (std::int32_t index = 0; index < count; ++index) all.insert({id, index});
    }
    EXPECT_EQ(given, all) << "seed " << seed;
  }
}

TEST(Assignors, UniformLeavesNoMoveThatWouldHelpAndThenMovesNothing) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    AssignmentProblem problem = random_problem(seed);
    const std::vector<PartitionSet> shares = assign_uniformly(problem);
    for (std::size_t taker = 0; taker < shares.size(); ++taker) {
      problem.members[taker].previous = shares[taker];
      const auto could_take = [&](const PartitionId& each) {
        return subscribes(problem.members[taker], each);
      };
      for (const PartitionSet& share : shares) {
        EXPECT_FALSE(share.size() > shares[taker].size() + 1 && std::ranges::any_of(share, could_take))
            << "seed " << seed;
      }
    }
    EXPECT_EQ(assign_uniformly(problem), shares) << "seed " << seed;
  }
}

TEST(Assignors, UniformMovesPartitionsOnlyToANewcomer) {
  AssignmentProblem problem{.partition_counts = {{topic(0), 31}, {topic(1), 17}}};
  for (int size = 1; size <= 50; ++size) {
    problem.members.push_back({.topics = {topic(0), topic(1)}});
    const std::vector<PartitionSet> shares = assign_uniformly(problem);
    EXPECT_EQ(std::ssize(shares.back()), 48 / size);
    for (std::size_t member = 0; member < shares.size(); ++member) {
      PartitionSet& previous = problem.members[member].previous;
      EXPECT_TRUE(member + 1 == shares.size() || std::ranges::includes(previous, shares[member]));
      previous = shares[member];
    }
  }
}

TEST(Assignors, AreEnabledByNameOrByKafkasClass) {
  EXPECT_EQ(enabled_assignors({"org.apache.kafka.coordinator.group.assignor.RangeAssignor", "uniform"}),
            (std::vector<std::string>{"range", "uniform"}));
}

}  // namespace
}  // namespace twinlog::engine
