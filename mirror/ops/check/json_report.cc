#include <Poco/JSON/Array.h>
#include <Poco/JSON/Object.h>

#include <sstream>

#include "mirror/ops/check/effective_settings.h"
#include "mirror/ops/check/report.h"

namespace twinlog::mirror {
namespace {

using Poco::Dynamic::Var;
using Poco::JSON::Object;

Object::Ptr object(std::initializer_list<std::pair<const char*, Var>> members) {
  Object::Ptr result = new Object{Poco::JSON_PRESERVE_KEY_ORDER};
  for (const auto& [name, value] : members) result->set(name, value);
  return result;
}

Var array(const auto& items, const auto& convert) {
  Poco::JSON::Array::Ptr result = new Poco::JSON::Array;
  for (const auto& item : items) result->add(convert(item));
  return result;
}

Var text(const std::string& item) { return item; }
Var offset(SourceOffset committed_offset) {
  return committed_offset.known() ? Var{committed_offset.value} : Var{};
}

Var left_out(const LeftOut& left) { return object({{"name", left.name}, {"reason", left.reason}}); }

Var partition(const PartitionPreview& link) {
  return object({{"partition", link.partition},
                 {"from", offset(link.from)},
                 {"end", offset(link.end)},
                 {"reason", link.reason}});
}

Var topic(const TopicPreview& copied) {
  return object({{"source", copied.source},
                 {"target", copied.target},
                 {"target_exists", copied.target_exists},
                 {"partitions", array(copied.partitions, partition)}});
}

Var flow(const FlowSettings& settings, const Preview& preview) {
  Object::Ptr effective = object({});
  for (const EffectiveSetting& setting : effective_settings(settings))
    effective->set(setting.key, setting.value);
  Object::Ptr result = object({{"source", settings.source_alias},
                               {"target", settings.target_alias},
                               {"enabled", settings.enabled},
                               {"settings", effective}});
  if (const auto found = preview.flows.find(settings.name()); found != preview.flows.end()) {
    result->set("topics", array(found->second.topics, topic));
    result->set("topics_left_out", array(found->second.topics_left_out, left_out));
    result->set("groups", array(found->second.groups, text));
    result->set("groups_left_out", array(found->second.groups_left_out, left_out));
  }
  return result;
}

Var engine(const EmbeddedEngine& embedded) {
  Object::Ptr result = object({{"site", embedded.alias}});
  for (const auto& [key, value] : effective_settings(embedded)) result->set(key, value);
  return result;
}

Var site(const std::pair<const std::string, SitePreview>& named) {
  return object(
      {{"site", named.first}, {"cluster_id", named.second.cluster_id}, {"brokers", named.second.brokers}});
}

Var problem(const Problem& found) {
  return object({{"severity", std::string{to_string(found.severity)}},
                 {"line", found.line},
                 {"key", found.key},
                 {"message", found.message}});
}

}  // namespace

std::string json_text(const Report& report) {
  const auto previewed_flow = [&](const FlowSettings& settings) { return flow(settings, report.preview); };
  std::ostringstream out;
  object({{"flows", array(report.file.flows, previewed_flow)},
          {"engines", array(report.file.engines, engine)},
          {"sites", array(report.preview.sites, site)},
          {"unneeded_keys", array(report.file.unneeded_keys, text)},
          {"problems", array(report.file.problems, problem)}})
      ->stringify(out, 2);
  return out.str() + '\n';
}

}  // namespace twinlog::mirror
