#include "mirror/ops/status/streams_applications.h"

#include <fmt/format.h>

#include "common/report/report.h"
#include "mirror/sync/purged_topics.h"

namespace twinlog::mirror {

std::map<std::string, std::vector<std::string>> streams_applications(const std::set<std::string>& topics,
                                                                     const std::set<std::string>& groups) {
  std::map<std::string, std::vector<std::string>> applications;
  for (const std::string& topic : topics) {
    for (const std::string_view suffix : {changelog_suffix, repartition_suffix}) {
      const std::vector<std::string> owners = streams_applications_of(topic, groups, suffix);
      if (!owners.empty()) applications[owners.back()].push_back(topic);
    }
  }
  return applications;
}

std::vector<Risk> find_streams_risks(const FlowContext& flow, const client::TopicLayouts& source,
                                     const std::set<std::string>& groups) {
  std::set<std::string> topics;
  for (const auto& [topic, layout] : source) topics.insert(topic);
  const std::string name = flow.settings.name();
  std::vector<Risk> risks;
  for (const auto& [group, internal] : streams_applications(topics, groups)) {
    std::vector<std::string> uncopied;
    std::vector<std::string> renamed;
    for (const std::string& topic : internal) {
      if (!flow.topics.covers(topic)) {
        uncopied.push_back(topic);
      } else if (flow.topics.target_topic(topic) != topic) {
        renamed.push_back(topic);
      }
    }
    if (!uncopied.empty()) {
      risks.push_back(
          {"streams topics", group,
           fmt::format("this Kafka Streams application would lose its state, since {} is not copied",
                       report::some_of(uncopied)),
           fmt::format("add {}-.* to {}.topics", group, name)});
    }
    if (!renamed.empty()) {
      risks.push_back(
          {"streams topics", group,
           fmt::format("this Kafka Streams application would lose its state, since it never reads {} under "
                       "the name {}",
                       renamed.front(), flow.topics.target_topic(renamed.front())),
           fmt::format(
               "use IdentityReplicationPolicy, or keep the names of all its topics with {}.topics.rename",
               name)});
    }
  }
  return risks;
}

std::vector<Risk> find_forced_risks(const FlowContext& flow, const std::set<std::string>& topics,
                                    const std::set<std::string>& groups) {
  // No transaction is open for longer, under the brokers' default transaction.max.timeout.ms.
  constexpr Duration longest_transaction = std::chrono::minutes{15};
  std::set<std::string> transactional;
  for (const TopicPartition& source : flow.state().links()) {
    const LinkPosition& position = flow.state().progress(source)->position;
    if (topics.contains(source.topic) && position.last_transaction > no_timestamp &&
        position.read.max_timestamp - position.last_transaction < longest_transaction)
      transactional.insert(source.topic);
  }
  std::vector<Risk> risks;
  if (!transactional.empty()) {
    risks.push_back(
        {"cut transactions", report::some_of({transactional.begin(), transactional.end()}),
         fmt::format(
             "each partition was copied by itself, so {} may have only a part of the last transactions",
             flow.settings.target_alias),
         "check what depends on their being whole; the failback rescues the rest"});
  }
  for (const auto& [group, internal] : streams_applications(topics, groups)) {
    risks.push_back(
        {"streams state", group,
         fmt::format("its state in {} may be newer or older than its committed offsets, so it may count the "
                     "last records twice or not at all",
                     report::some_of(internal)),
         "if its results must be exact, reset it with kafka-streams-application-reset"});
  }
  return risks;
}

}  // namespace twinlog::mirror
