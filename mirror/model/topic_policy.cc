#include "mirror/model/topic_policy.h"
#include "common/base/require.h"

namespace twinlog::mirror {

namespace {

const Route* route_of(const TopicPolicy& policy, const std::string& topic, Route::Kind kind) {
  const Route* route = policy.overrides == nullptr ? nullptr : policy.overrides->route(topic);
  return route != nullptr && route->kind == kind ? route : nullptr;
}

const std::vector<Transform> no_transforms;

bool is_gained(const TopicPolicy& policy, const std::string& topic) {
  return policy.overrides != nullptr && policy.overrides->gained.accepts(topic) &&
         policy.overrides->failed_over.accepts(topic) && !policy.overrides->failed_back.find(topic) &&
         policy.overrides->route(topic) == nullptr && !policy.filter.excludes(topic);
}

bool holds_users_records(const TopicPolicy& policy, const std::string& topic) {
  const auto found = policy.evidence.contents.find(topic);
  return found != policy.evidence.contents.end() && found->second.is_users;
}

TopicVerdict judge_name(const TopicPolicy& policy, const std::string& topic) {
  if (policy.is_routed(topic)) return TopicVerdict::copied;
  if (policy.is_internal(topic) || route_of(policy, topic, Route::Kind::nowhere) != nullptr)
    return TopicVerdict::internal;
  if (!policy.wants(topic)) return TopicVerdict::filtered_out;
  const auto origin = policy.evidence.origins.find(topic);
  const bool is_cycle = origin == policy.evidence.origins.end()
                            ? policy.naming.is_cycle(topic)
                            : origin->second.kind != TopicOrigin::Kind::own;
  return is_cycle ? TopicVerdict::cycle : TopicVerdict::copied;
}

// Clients find upstream sites by the names of heartbeat topics, and those names stop them looping.
RecordEditor editor_by_file(const TopicPolicy& policy, const std::string& topic) {
  if (policy.is_heartbeats(topic)) return {no_transforms, policy.naming.remote_topic(topic)};
  if (const auto renamed = policy.renames.find(topic); renamed != policy.renames.end())
    return {policy.transforms, renamed->second};
  return {policy.transforms,
          policy.naming.policy == NamingPolicy::identity ? topic : policy.naming.remote_topic(topic)};
}

RecordEditor editor_without_schemas(const TopicPolicy& policy, const std::string& topic) {
  if (const Route* route = route_of(policy, topic, Route::Kind::to)) return {no_transforms, route->target};
  RecordEditor editor = editor_by_file(policy, topic);
  if (policy.evidence.old_names.contains(topic))
    editor.rename(policy.old_target_topic(topic).value_or(editor.topic()));
  return editor;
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

std::string TopicPolicy::why_left_out(const std::string& source_topic) const {
  require(judge(source_topic) != TopicVerdict::copied);
  const TopicVerdict verdict = judge(source_topic);
  if (verdict == TopicVerdict::promoted) return "it has been failed over";
  if (verdict == TopicVerdict::filtered_out) {
    const bool is_included =
        filter.includes(source_topic) || (copies_heartbeats && is_heartbeats(source_topic));
    return is_included ? "topics.exclude matches it" : "topics does not match it";
  }
  if (verdict == TopicVerdict::internal) {
    const bool is_by_default = is_internal(source_topic) && !naming.is_reserved(source_topic) &&
                               !naming.may_be_mirrors(source_topic);
    return is_by_default ? "its name is that of an internal topic; give the whole name in `topics` to copy it"
                         : "it is an internal topic of a broker or a mirror";
  }
  const auto origin = evidence.origins.find(source_topic);
  if (origin == evidence.origins.end()) return "its name says that it came from " + naming.target;
  return origin->second.reason + (origin->second.cure.empty() ? "" : "; ") + origin->second.cure;
}

bool TopicPolicy::is_left_out_unexpectedly(const std::string& source_topic) const {
  const auto origin = evidence.origins.find(source_topic);
  const bool is_odd = origin != evidence.origins.end() && (origin->second.kind == TopicOrigin::Kind::loop ||
                                                           origin->second.kind == TopicOrigin::Kind::unknown);
  return (is_odd || (filter.names(source_topic) && !filter.excludes(source_topic))) && !covers(source_topic);
}

bool TopicPolicy::is_selected(const std::string& source_topic) const {
  return filter.accepts(source_topic) || is_gained(*this, source_topic) ||
         (copies_heartbeats && naming.is_heartbeats(source_topic) && !filter.excludes(source_topic));
}

bool TopicPolicy::wants(const std::string& source_topic) const {
  if (is_internal(source_topic)) return false;
  if (filter.accepts(source_topic)) return true;
  return is_heartbeats(source_topic) ? copies_heartbeats && !filter.excludes(source_topic)
                                     : is_gained(*this, source_topic);
}

bool TopicPolicy::is_heartbeats(const std::string& source_topic) const {
  return naming.is_heartbeats(source_topic) && !holds_users_records(*this, source_topic);
}

bool TopicPolicy::is_internal(const std::string& source_topic) const {
  if (!naming.is_internal(source_topic)) return false;
  if (naming.is_reserved(source_topic)) return true;
  if (naming.may_be_mirrors(source_topic)) return !holds_users_records(*this, source_topic);
  return !filter.names(source_topic) && (overrides == nullptr || !overrides->gained.names(source_topic));
}

Promotion TopicPolicy::promotion(const std::string& source_topic) const {
  return overrides == nullptr || is_heartbeats(source_topic) ? Promotion{}
                                                             : overrides->promotion(source_topic);
}

bool TopicPolicy::is_paused(const std::string& source_topic) const {
  return overrides != nullptr && overrides->pauses.find(source_topic);
}

bool TopicPolicy::is_on_hold(const std::string& source_topic) const {
  return is_paused(source_topic) || promotion(source_topic).stage != Promotion::Stage::lifted ||
         !covers(source_topic);
}

bool TopicPolicy::is_overridden(const std::string& source_topic) const {
  return is_routed(source_topic) ||
         (is_gained(*this, source_topic) && !is_heartbeats(source_topic) && !filter.accepts(source_topic));
}

bool TopicPolicy::is_routed(const std::string& source_topic) const {
  return route_of(*this, source_topic, Route::Kind::to) != nullptr;
}

std::string TopicPolicy::target_topic(const std::string& source_topic) const {
  return editor_without_schemas(*this, source_topic).topic();
}

std::optional<std::string> TopicPolicy::old_target_topic(const std::string& source_topic) const {
  if (!source_topic.ends_with(heartbeats_topic) || renames.contains(source_topic)) return std::nullopt;
  const RecordEditor old{naming.is_heartbeats(source_topic) ? no_transforms : transforms,
                         naming.remote_topic(source_topic)};
  return old.topic() == editor_by_file(*this, source_topic).topic() ? std::nullopt
                                                                    : std::optional{old.topic()};
}

RecordEditor TopicPolicy::editor(const std::string& source_topic) const {
  RecordEditor editor = editor_without_schemas(*this, source_topic);
  if (translates_schema_ids && overrides != nullptr && !is_heartbeats(source_topic))
    editor.translate_with(overrides->schemas.translator(source_topic));
  return editor;
}

bool TopicPolicy::transforms_records(const std::string& source_topic) const {
  return (translates_schema_ids || !transforms.empty()) && editor(source_topic).edits_records();
}

}  // namespace twinlog::mirror
