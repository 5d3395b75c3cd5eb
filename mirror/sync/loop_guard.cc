#include "mirror/sync/loop_guard.h"

namespace twinlog::mirror {
namespace {

// Sites in a chain may each call the one before by the same alias, but hardly this often.
constexpr int most_passes = 3;

int count_prefix(std::string_view topic, const std::string& prefix, const std::string& separator) {
  int count = 0;
  for (auto end = topic.find(separator); end != std::string_view::npos; end = topic.find(separator)) {
    if (topic.starts_with(prefix)) ++count;
    topic.remove_prefix(end + separator.size());
  }
  return count;
}

}  // namespace

std::map<std::string, std::string> find_loops(const std::set<std::string>& topics, const LoopSigns& signs,
                                              const FlowSettings& flow) {
  const Naming& naming = flow.topics.naming;
  std::map<std::string, std::string> loops;
  for (const std::string& topic : topics) {
    const std::string copy = flow.topics.target_topic(topic);
    if (signs.one_cluster && topics.contains(copy)) {
      loops[copy] =
          fmt::format("{} and {} are two aliases for one cluster, so the flow would copy its own copies",
                      flow.source_alias, flow.target_alias);
    }
    if (naming.separator.empty() || copy == topic) continue;
    for (const std::string& alias : signs.aliases_of_target) {
      if (!topic.starts_with(alias + naming.separator)) continue;
      loops[topic] = fmt::format(
          "the source mirrors from {0} under the alias {1}, so its topics {1}{2}* came from {0}; "
          "give each site one alias in every file",
          flow.target_alias, alias, naming.separator);
    }
    if (count_prefix(topic, naming.source + naming.separator, naming.separator) >= most_passes) {
      loops.try_emplace(
          topic, fmt::format("names have passed the alias {} {} times, which is a loop; give each site "
                             "one alias in every file",
                             naming.source, most_passes));
    }
  }
  return loops;
}

Task<> learn_origins(FlowContext& /*flow*/, const client::TopicLayouts* /*source*/,
                     const client::TopicLayouts& /*target*/) {
  co_return;
}

Task<LoopSigns> LoopGuard::look(const client::TopicLayouts& topics) {
  LoopSigns signs;
  const std::string target_id = flow_->target_admin.id();
  if (flow_->source_admin.id() == target_id) {
    // Clusters made from one image share their id, but not their topics' ids.
    const auto ours = topics.find(flow_->store.partition().topic);
    signs.one_cluster = ours != topics.end() && ours->second.id == flow_->store.topic_id();
    co_return signs;
  }
  for (const auto& topic : topics) {
    const auto alias = state_topic_alias(topic.first);
    if (!alias || *alias == flow_->settings.topics.naming.target) continue;
    const std::pair name{topic.first, topic.second.id};
    if (origins_[name].empty()) {
      try {
        StateStore theirs{flow_->source_admin, *alias};
        co_await theirs.load();
        origins_[name] = theirs.state().source_cluster();
      } catch (const Error& failure) {
        if (client::is_passing(failure)) throw;
        origins_[name] = "unknown";  // Not ours to read; the bound on names still holds.
      }
    }
    if (origins_[name] == target_id) signs.aliases_of_target.insert(*alias);
  }
  co_return signs;
}

}  // namespace twinlog::mirror
