#include "tools/kafka_tools/admin/configs.h"

#include <algorithm>
#include <array>

#include "common/base/require.h"
#include "common/client/groups.h"
#include "common/client/topics.h"
#include "common/protocol/messages/describe_configs.h"
#include "common/protocol/messages/incremental_alter_configs.h"
#include "tools/kafka_tools/admin/option_values.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::mirror::admin {
namespace {

using protocol::ConfigResourceType;
using protocol::ConfigSource;

struct Kind {
  ConfigResourceType type;
  std::string_view plural;
  std::string_view singular;
  ConfigSource own;
};

constexpr auto kinds = std::to_array<Kind>({
    {ConfigResourceType::topic, "topics", "topic", ConfigSource::dynamic_topic},
    {ConfigResourceType::broker, "brokers", "broker", ConfigSource::dynamic_broker},
    {ConfigResourceType::group, "groups", "group", ConfigSource::dynamic_group},
    {ConfigResourceType::broker_logger, "broker-loggers", "the loggers of broker",
     ConfigSource::dynamic_broker_logger},
    {ConfigResourceType::client_metrics, "client-metrics", "client metrics",
     ConfigSource::dynamic_client_metrics},
});

const Kind& kind_of(ConfigResourceType type) { return *std::ranges::find(kinds, type, &Kind::type); }

std::string_view text_of(ConfigSource source) {
  switch (source) {
    case ConfigSource::default_value: return "default";
    case ConfigSource::static_broker: return "broker file";
    case ConfigSource::dynamic_default_broker: return "all brokers";
    case ConfigSource::dynamic_broker: return "broker";
    case ConfigSource::dynamic_topic: return "topic";
    case ConfigSource::dynamic_group: return "group";
    case ConfigSource::dynamic_broker_logger: return "logger";
    case ConfigSource::dynamic_client_metrics: return "client metrics";
    default: return "unknown";
  }
}

std::string title_of(ConfigResourceType type, const std::string& name) {
  return name.empty() ? "all brokers" : fmt::format("{} {}", kind_of(type).singular, name);
}

bool is_of_one_broker(ConfigResourceType type) {
  return type == ConfigResourceType::broker || type == ConfigResourceType::broker_logger;
}

// Only a broker itself knows its own settings.
Task<std::shared_ptr<client::Connection>> connection_for(client::Cluster& cluster, ConfigResourceType type,
                                                         const std::string& name) {
  if (!is_of_one_broker(type) || name.empty()) return cluster.any_broker();
  const BrokerId id{static_cast<std::int32_t>(parse_number(name, "a broker's --entity-name", 0, max_int32))};
  if (!cluster.brokers().contains(id))
    throw Error("site {} has no running broker {}", cluster.alias(), id.value);
  return cluster.broker(id);
}

Task<std::vector<std::string>> names_of(client::Cluster& cluster, const Entity& entity) {
  std::vector<std::string> names;
  if (entity.name) {
    names.push_back(*entity.name);
  } else if (entity.type == ConfigResourceType::topic) {
    const client::TopicLayouts topics = co_await cluster.describe_all();
    for (const auto& [name, layout] : topics) names.push_back(name);
  } else if (entity.type == ConfigResourceType::group) {
    const client::GroupList list = co_await client::list_consumer_groups(cluster);
    throw_if_failed(list.failure);
    names.assign(list.groups.begin(), list.groups.end());
  } else if (is_of_one_broker(entity.type)) {
    for (const auto& [id, address] : cluster.brokers()) names.push_back(std::to_string(id.value));
    if (entity.type == ConfigResourceType::broker) names.emplace_back();
  } else {
    throw Error("name the {} with --entity-name", kind_of(entity.type).singular);
  }
  co_return names;
}

void add_rows(protocol::DescribeConfigsResponse::Result result, bool all, report::Report& output) {
  const std::string& name = result.resource_name;
  const client::ApiError outcome{result.error_code, result.error_message};
  if (!outcome.ok())
    output.failures.push_back(failure_of(outcome, "describe " + title_of(result.resource_type, name)));
  const ConfigSource own =
      name.empty() ? ConfigSource::dynamic_default_broker : kind_of(result.resource_type).own;
  std::ranges::sort(result.configs, {}, &protocol::DescribeConfigsResponse::Config::name);
  for (const auto& config : result.configs) {
    if (!all && config.config_source != own) continue;
    output.tables.front().add({{"entity", name.empty() ? "<default>" : name},
                               {"key", config.name},
                               {"value", config.is_sensitive ? report::Cell{} : report::Cell{config.value}},
                               {"sensitive", config.is_sensitive},
                               {"source", text_of(config.config_source)}});
  }
}

}  // namespace

ConfigResourceType parse_entity_type(std::string_view text) {
  const auto* kind = std::ranges::find(kinds, text, &Kind::plural);
  if (kind != kinds.end()) return kind->type;
  if (text == "ips") throw Error("Twinlog does not manage quotas on addresses; use Kafka's kafka-configs.sh");
  throw Error(
      "--entity-type takes topics, brokers, groups, users, clients, broker-loggers or client-metrics");
}

Task<report::Report> describe_entities(client::Cluster& cluster, const Entity& entity, bool all) {
  const std::size_t per_request = is_of_one_broker(entity.type) ? 1 : 500;
  report::Report output;
  output.tables.push_back({"configs"});
  const std::vector<std::string> names = co_await names_of(cluster, entity);
  for (std::size_t first = 0; first < names.size(); first += per_request) {
    protocol::DescribeConfigsRequest request;
    for (std::size_t index = first; index < std::min(first + per_request, names.size()); ++index)
      request.resources.push_back({.resource_type = entity.type, .resource_name = names[index]});
    const auto connection = co_await connection_for(cluster, entity.type, names[first]);
    auto response = co_await connection->call(request);
    std::ranges::sort(response.results, {}, &protocol::DescribeConfigsResponse::Result::resource_name);
    for (auto& result : response.results) {
      result.resource_type = entity.type;
      add_rows(std::move(result), all, output);
    }
  }
  if (!all && output.tables.front().rows.empty() && output.failures.empty())
    output.summary = "Nothing is set here; --all shows the defaults too.";
  co_return output;
}

Task<client::ApiError> send_changes(client::Cluster& cluster, const Entity& entity,
                                    const client::ConfigChanges& changes) {
  require(entity.name.has_value());
  if (entity.type == protocol::ConfigResourceType::topic)
    co_return co_await client::alter_configs(cluster, *entity.name, changes);
  protocol::IncrementalAlterConfigsRequest request;
  auto& resource = request.resources.emplace_back();
  resource = {.resource_type = entity.type, .resource_name = *entity.name};
  for (const auto& [key, value] : changes)
    resource.configs.push_back(
        {key, value ? protocol::ConfigOperation::set : protocol::ConfigOperation::remove, value});
  const auto connection = co_await connection_for(cluster, entity.type, *entity.name);
  const auto response = co_await connection->call(request);
  const auto& result = response.responses.at(0);
  co_return client::ApiError{result.error_code, result.error_message};
}

Task<report::Report> alter_entity(client::Cluster& cluster, const Entity& entity,
                                  const client::ConfigChanges& changes) {
  const client::ApiError result = co_await send_changes(cluster, entity, changes);
  const std::string title = title_of(entity.type, *entity.name);
  throw_if_rejected(result, "change the settings of " + title);
  co_return report::Report{.summary = fmt::format("Completed updating config for {}.", title)};
}

}  // namespace twinlog::mirror::admin
