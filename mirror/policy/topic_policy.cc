#include "mirror/policy/topic_policy.h"

namespace twinlog::mirror {

TopicVerdict TopicPolicy::judge(const std::string& source_topic) const {
  if (naming.is_internal(source_topic)) return TopicVerdict::internal;
  const bool wanted =
      (copies_heartbeats && naming.is_heartbeats(source_topic)) || filter.accepts(source_topic);
  if (!wanted) return TopicVerdict::filtered_out;
  return naming.is_cycle(source_topic) ? TopicVerdict::cycle : TopicVerdict::copied;
}

std::string TopicPolicy::target_topic(const std::string& source_topic) const {
  return editor(source_topic).topic();
}

RecordEditor TopicPolicy::editor(const std::string& source_topic) const {
  // Clients find upstream sites by the names of heartbeat topics, and those names stop them looping.
  static const std::vector<Transform> none;
  return {naming.is_heartbeats(source_topic) ? none : transforms, naming.remote_topic(source_topic)};
}

bool TopicPolicy::transforms_records(const std::string& source_topic) const {
  return !transforms.empty() && editor(source_topic).edits_records();
}

bool TopicPolicy::transform(const std::string& source_topic, records::Record& record) const {
  return transforms.empty() || editor(source_topic).apply(record);
}

}  // namespace twinlog::mirror
