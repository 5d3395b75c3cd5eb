#include "mirror/policy/topic_policy.h"

namespace twinlog::mirror {

namespace {

const Route* route_of(const TopicPolicy& policy, const std::string& topic, Route::Kind kind) {
  const Route* route = policy.detours == nullptr ? nullptr : policy.detours->route(topic);
  return route != nullptr && route->kind == kind ? route : nullptr;
}

bool is_gained(const TopicPolicy& policy, const std::string& topic) {
  return policy.detours != nullptr && policy.detours->gained.accepts(topic) &&
         policy.detours->failed_over.accepts(topic) && policy.detours->route(topic) == nullptr &&
         !policy.naming.is_heartbeats(topic);
}

TopicVerdict judge_name(const TopicPolicy& policy, const std::string& topic) {
  if (route_of(policy, topic, Route::Kind::to) != nullptr) return TopicVerdict::copied;
  if (policy.naming.is_internal(topic) || route_of(policy, topic, Route::Kind::nowhere) != nullptr)
    return TopicVerdict::internal;
  const bool wanted = (policy.copies_heartbeats && policy.naming.is_heartbeats(topic)) ||
                      policy.filter.accepts(topic) || is_gained(policy, topic);
  if (!wanted) return TopicVerdict::filtered_out;
  return policy.naming.is_cycle(topic) ? TopicVerdict::cycle : TopicVerdict::copied;
}

}  // namespace

TopicVerdict TopicPolicy::judge(const std::string& source_topic) const {
  const TopicVerdict verdict = judge_name(*this, source_topic);
  const bool is_promoted =
      verdict == TopicVerdict::copied && promotion(source_topic).stage != Promotion::Stage::lifted;
  return is_promoted ? TopicVerdict::promoted : verdict;
}

bool TopicPolicy::covers(const std::string& source_topic) const {
  return judge_name(*this, source_topic) == TopicVerdict::copied;
}

Promotion TopicPolicy::promotion(const std::string& source_topic) const {
  return detours == nullptr || naming.is_heartbeats(source_topic) ? Promotion{}
                                                                  : detours->promotion(source_topic);
}

bool TopicPolicy::is_paused(const std::string& source_topic) const {
  return detours != nullptr && detours->pauses.find(source_topic);
}

bool TopicPolicy::is_on_hold(const std::string& source_topic) const {
  return is_paused(source_topic) || promotion(source_topic).stage != Promotion::Stage::lifted ||
         !covers(source_topic);
}

bool TopicPolicy::is_detoured(const std::string& source_topic) const {
  return route_of(*this, source_topic, Route::Kind::to) != nullptr ||
         (is_gained(*this, source_topic) && !filter.accepts(source_topic));
}

std::string TopicPolicy::target_topic(const std::string& source_topic) const {
  return editor(source_topic).topic();
}

RecordEditor TopicPolicy::editor(const std::string& source_topic) const {
  static const std::vector<Transform> none;
  if (const Route* route = route_of(*this, source_topic, Route::Kind::to)) return {none, route->target};
  // Clients find upstream sites by the names of heartbeat topics, and those names stop them looping.
  return {naming.is_heartbeats(source_topic) ? none : transforms, naming.remote_topic(source_topic)};
}

bool TopicPolicy::transforms_records(const std::string& source_topic) const {
  return !transforms.empty() && editor(source_topic).edits_records();
}

bool TopicPolicy::transform(const std::string& source_topic, records::Record& record) const {
  return transforms.empty() || editor(source_topic).apply(record);
}

}  // namespace twinlog::mirror
