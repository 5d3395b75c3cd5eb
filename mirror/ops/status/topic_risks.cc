#include "mirror/ops/status/topic_risks.h"

#include "mirror/sync/settings_risks.h"

namespace twinlog::mirror {

Task<> add_settings_risks(FlowContext& flow, const FlowSnapshot& snapshot, const Choice& choice,
                          std::vector<Risk>& risks) {
  const TopicPolicy& policy = flow.topics;
  for (const auto& [name, origin] : policy.evidence.origins) {
    if (origin.kind == TopicOrigin::Kind::unknown && choice.topics.accepts(name))
      risks.push_back({"possible loop", name, origin.reason, origin.cure});
  }
  // A copy's settings follow all the topics that feed it, whether or not they are pictured.
  std::set<std::string> names = snapshot.topics();
  std::set<std::string> copies;
  for (const std::string& name : names) copies.insert(policy.target_topic(name));
  for (const auto& [name, layout] : snapshot.source) names.insert(name);
  std::vector<MirroredTopic> topics;
  for (const std::string& name : names) {
    if (policy.judge(name) != TopicVerdict::copied) continue;
    const std::string copy = policy.target_topic(name);
    const client::TopicLayout* from = find_in(snapshot.source, name);
    const client::TopicLayout* to = find_in(snapshot.target, copy);
    if (to != nullptr && copies.contains(copy) && (from != nullptr || !snapshot.has_source))
      topics.push_back({name, copy, 0, from != nullptr ? from->id : Uuid{}, to->id});
  }
  const Contact contact = snapshot.has_source ? Contact::both_sites : Contact::target_only;
  const std::vector<Risk> found = co_await read_settings_risks(flow, topics, contact);
  risks.insert(risks.end(), found.begin(), found.end());
}

}  // namespace twinlog::mirror
