#include "engine/groups/topology.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace twinlog::engine {
namespace {

using protocol::StreamsStatus;
using PartitionCounts = std::map<std::string, std::int32_t>;

constexpr std::size_t most_subtopologies = 2000;

std::int32_t widest_input(const Subtopology& subtopology, const PartitionCounts& counts) {
  std::int32_t widest = 0;
  for (const std::string& topic : inputs_of(subtopology)) {
    if (const auto found = counts.find(topic); found != counts.end())
      widest = std::max(widest, found->second);
  }
  return widest;
}

// A repartition topic without a count of its own gets that of its writers' widest input. `counts` has the
// source topics. Returns a topic that this leaves without one.
std::optional<std::string> count_repartitions(const Topology& topology, PartitionCounts& counts) {
  std::set<std::string> open;
  for (const Subtopology& subtopology : topology.subtopologies) {
    for (const InternalTopic& topic : subtopology.repartition_source_topics) {
      if (topic.partitions > 0) counts[topic.name] = topic.partitions;
      open.insert(topic.name);
    }
  }
  std::erase_if(open, [&](const std::string& topic) { return counts.contains(topic); });
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (const Subtopology& subtopology : topology.subtopologies) {
      const std::int32_t widest = widest_input(subtopology, counts);
      for (const std::string& topic : subtopology.repartition_sink_topics) {
        if (widest == 0 || !open.contains(topic) || counts[topic] >= widest) continue;
        counts[topic] = widest;
        has_grown = true;
      }
    }
  }
  std::erase_if(open, [&](const std::string& topic) { return counts.contains(topic); });
  return open.empty() ? std::nullopt : std::optional{*open.begin()};
}

// Gives the topics of each copartition group one count. Returns why that cannot be, if it cannot.
std::optional<std::string> copartition(const Subtopology& subtopology, PartitionCounts& counts) {
  for (const auto& group : subtopology.copartition_groups) {
    PartitionCounts fixed;
    PartitionCounts free;
    for (const std::int16_t index : group.source_topics) {
      const std::string& topic = subtopology.source_topics[static_cast<std::size_t>(index)];
      fixed[topic] = counts.at(topic);
    }
    for (const std::int16_t index : group.repartition_source_topics) {
      const InternalTopic& topic = subtopology.repartition_source_topics[static_cast<std::size_t>(index)];
      (topic.partitions > 0 ? fixed : free)[topic.name] = counts.at(topic.name);
    }
    std::int32_t count = 0;
    for (const auto& entry : fixed.empty() ? free : fixed) count = std::max(count, entry.second);
    if (std::ranges::any_of(fixed, [&](const auto& entry) { return entry.second != count; }))
      return fmt::format("These topics must have equal numbers of partitions: {}", fixed);
    for (const auto& entry : free) counts[entry.first] = count;
  }
  return std::nullopt;
}

ConfiguredTopology held_up(StreamsStatus status, std::string detail) {
  return {.obstacle = {{status, std::move(detail)}}};
}

ConfiguredTopology with_internal_topics(const Topology& topology, const TopicCatalog& topics,
                                        PartitionCounts counts) {
  ConfiguredTopology configured;
  std::map<std::string, InternalTopic> internal;
  for (const Subtopology& subtopology : topology.subtopologies) {
    const std::int32_t tasks = widest_input(subtopology, counts);
    configured.tasks[subtopology.subtopology_id] = {tasks, !subtopology.state_changelog_topics.empty()};
    for (const InternalTopic& topic : subtopology.repartition_source_topics)
      internal.try_emplace(topic.name, topic).first->second.partitions = counts.at(topic.name);
    for (const InternalTopic& topic : subtopology.state_changelog_topics) {
      std::int32_t& partitions = internal.try_emplace(topic.name, topic).first->second.partitions;
      partitions = std::max(partitions, tasks);
    }
  }
  std::vector<std::string> missing;
  for (const auto& [name, topic] : internal) {
    counts[name] = topic.partitions;
    const std::optional<TopicCatalog::Topic> found = topics.find(name);
    if (found && found->partition_count != topic.partitions) {
      return held_up(StreamsStatus::incorrectly_partitioned_topics,
                     fmt::format("The internal topic {} has {} partitions, and the topology needs {}.", name,
                                 found->partition_count, topic.partitions));
    }
    if (found) continue;
    configured.missing.push_back(topic);
    missing.push_back(name);
  }
  configured.partitions = std::move(counts);
  if (missing.empty()) return configured;
  configured.obstacle = {StreamsStatus::missing_internal_topics,
                         fmt::format("These internal topics are missing: {}.", fmt::join(missing, ", "))};
  configured.tasks.clear();
  return configured;
}

std::optional<std::string> subtopology_error(const Subtopology& subtopology) {
  for (const InternalTopic& topic : subtopology.state_changelog_topics) {
    if (topic.partitions != 0) return fmt::format("The changelog {} may not set its partitions.", topic.name);
  }
  const auto are_within = [](const std::vector<std::int16_t>& indexes, const auto& topics) {
    return std::ranges::all_of(indexes,
                               [&](std::int16_t index) { return index >= 0 && index < std::ssize(topics); });
  };
  for (const auto& group : subtopology.copartition_groups) {
    if (!are_within(group.source_topics, subtopology.source_topics) ||
        !are_within(group.repartition_source_topics, subtopology.repartition_source_topics))
      return "A copartition group has an index that names no topic.";
  }
  if (inputs_of(subtopology).empty()) return "A subtopology reads no topic.";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> topology_error(const Topology& topology) {
  if (topology.subtopologies.size() > most_subtopologies)
    return fmt::format("A topology has at most {} subtopologies.", most_subtopologies);
  PartitionCounts counts;
  std::set<std::string> ids;
  for (const Subtopology& subtopology : topology.subtopologies) {
    if (auto error = subtopology_error(subtopology)) return error;
    if (!ids.insert(subtopology.subtopology_id).second) return "Two subtopologies have one id.";
    for (const std::string& topic : subtopology.source_topics) counts[topic] = 1;
  }
  if (const auto topic = count_repartitions(topology, counts))
    return fmt::format("No source topic leads to the repartition topic {}.", *topic);
  return std::nullopt;
}

ConfiguredTopology configure_topology(const Topology& topology, const TopicCatalog& topics) {
  PartitionCounts counts;
  std::set<std::string> missing;
  for (const Subtopology& subtopology : topology.subtopologies) {
    for (const std::string& name : subtopology.source_topics) {
      const std::optional<TopicCatalog::Topic> topic = topics.find(name);
      if (topic) counts[name] = topic->partition_count;
      if (!topic) missing.insert(name);
    }
  }
  if (!missing.empty()) {
    return held_up(StreamsStatus::missing_source_topics,
                   fmt::format("These source topics are missing: {}.", fmt::join(missing, ", ")));
  }
  count_repartitions(topology, counts);
  for (const Subtopology& subtopology : topology.subtopologies) {
    if (auto error = copartition(subtopology, counts))
      return held_up(StreamsStatus::incorrectly_partitioned_topics, std::move(*error));
  }
  return with_internal_topics(topology, topics, std::move(counts));
}

std::vector<std::string> inputs_of(const Subtopology& subtopology) {
  std::vector<std::string> topics = subtopology.source_topics;
  for (const InternalTopic& topic : subtopology.repartition_source_topics) topics.push_back(topic.name);
  return topics;
}

std::set<std::string> topics_of(const Topology& topology) {
  std::set<std::string> topics;
  for (const Subtopology& subtopology : topology.subtopologies) {
    for (const std::string& topic : inputs_of(subtopology)) topics.insert(topic);
    topics.insert(subtopology.repartition_sink_topics.begin(), subtopology.repartition_sink_topics.end());
    for (const InternalTopic& topic : subtopology.state_changelog_topics) topics.insert(topic.name);
  }
  return topics;
}

}  // namespace twinlog::engine
