

#include "common/base/json.h"
#include "mirror/ops/check/effective_settings.h"
#include "mirror/ops/check/report.h"

namespace twinlog::mirror {
namespace {

using Object = Json::Object;

Object left_out_json(const LeftOut& left) { return {{"name", left.name}, {"reason", left.reason}}; }

Object partition_json(const PartitionPreview& link) {
  return {{"partition", link.partition}, {"from", link.from}, {"end", link.end}, {"reason", link.reason}};
}

Object topic_json(const TopicPreview& copied) {
  return {{"source", copied.source},
          {"target", copied.target},
          {"target_exists", copied.target_exists},
          {"partitions", Json::array_of(copied.partitions, partition_json)}};
}

Object flow_json(const FlowSettings& settings, const Preview& preview) {
  Object effective;
  for (const auto& [key, value] : effective_settings(settings)) effective.emplace_back(key, value);
  Object result{{"source", settings.source_alias},
                {"target", settings.target_alias},
                {"enabled", settings.enabled},
                {"settings", effective}};
  if (const auto found = preview.flows.find(settings.name()); found != preview.flows.end()) {
    result.emplace_back("topics", Json::array_of(found->second.topics, topic_json));
    result.emplace_back("topics_left_out", Json::array_of(found->second.topics_left_out, left_out_json));
    result.emplace_back("groups", Json::array_of(found->second.groups));
    result.emplace_back("groups_left_out", Json::array_of(found->second.groups_left_out, left_out_json));
  }
  return result;
}

Object engine_json(const EmbeddedEngine& embedded) {
  Object result{{"site", embedded.alias}};
  for (const auto& [key, value] : effective_settings(embedded)) result.emplace_back(key, value);
  return result;
}

Object site_json(const std::pair<const std::string, SitePreview>& named) {
  return {{"site", named.first}, {"cluster_id", named.second.cluster_id}, {"brokers", named.second.brokers}};
}

Object problem_json(const Problem& found) {
  return {{"severity", to_string(found.severity)},
          {"line", found.line},
          {"key", found.key},
          {"message", found.message}};
}

}  // namespace

std::string json_text(const Report& report) {
  const auto previewed_flow = [&](const FlowSettings& settings) {
    return flow_json(settings, report.preview);
  };
  const Object whole{{"flows", Json::array_of(report.file.flows, previewed_flow)},
                     {"engines", Json::array_of(report.file.engines, engine_json)},
                     {"sites", Json::array_of(report.preview.sites, site_json)},
                     {"unneeded_keys", Json::array_of(report.file.unneeded_keys)},
                     {"problems", Json::array_of(report.file.problems, problem_json)}};
  return Json{whole}.dump(Json::max_depth) + '\n';
}

}  // namespace twinlog::mirror
