// The APIs that create, grow and delete topics.

#include <algorithm>
#include "common/protocol/messages/create_partitions.h"
#include "common/protocol/messages/create_topics.h"
#include "common/protocol/messages/delete_topics.h"
#include "engine/api/admin.h"
#include "engine/api/broker.h"
#include "engine/api/handlers.h"
#include "engine/metadata/controller.h"
#include "engine/replica/partitions.h"

namespace twinlog::engine {
namespace {

namespace create_topics_api {

using Request = protocol::CreateTopicsRequest;
using Response = Request::Response;

// Nothing unless the partitions are numbered from 0 with no gap or repeat.
std::optional<std::vector<Replicas>> in_order(std::vector<Request::Assignment> assignments) {
  std::ranges::sort(assignments, {}, &Request::Assignment::partition_index);
  std::vector<Replicas> replicas;
  for (Request::Assignment& assignment : assignments) {
    if (assignment.partition_index != std::ssize(replicas)) return {};
    replicas.push_back(std::move(assignment.broker_ids));
  }
  return replicas;
}

Decision decide(const Request::Topic& wanted, const Controller& controller) {
  const auto assignments = in_order(wanted.assignments);
  // The controller refuses an empty list of replicas, but only after the faults that Kafka reports first.
  NewTopic topic{wanted.name, wanted.num_partitions, wanted.replication_factor,
                 assignments.value_or(std::vector<Replicas>(1))};
  for (const Request::Config& config : wanted.configs) topic.configs.push_back({config.name, config.value});
  Decision decision = controller.create_topic(topic);
  if (!assignments && decision.outcome.error == ErrorCode::invalid_replica_assignment) {
    decision.outcome.message = "Partitions must be numbered from 0, with no gap or repeat.";
  }
  return decision;
}

// Works from the records, because a request that only validates leaves no topic to look at.
void describe(const MetadataRecords& records, const RequestContext& context, Response::Topic& result) {
  MetadataImage preview;
  for (const MetadataRecord& record : records) preview.apply(record);
  const Topic& topic = *preview.find_topic(result.name);
  result.topic_id = topic.id;
  if (!context.may_on_topic(AclOperation::describe_configs, topic.name)) {
    result.topic_config_error_code = ErrorCode::topic_authorization_failed;
    return;
  }
  result.num_partitions = static_cast<std::int32_t>(topic.partitions.size());
  result.replication_factor = static_cast<std::int16_t>(topic.partitions.front().replicas.size());
  for (const Description& setting : describe_topic(context.metadata.controller().layers(&topic.overrides))) {
    result.configs->push_back(
        {.name = setting.key, .value = setting.value, .config_source = setting.origins.front().source});
  }
}

// As far as this broker's own stray directories tell.
ApiError check_adoption(const MetadataRecords& records, const RequestContext& context) {
  const auto& added = std::get<PartitionsAdded>(records.front());
  if (!added.adopts.known() || !context.broker.partitions) return {};
  const std::int32_t needed = context.broker.partitions->strays().partition_count(added.adopts);
  if (needed == 0 && context.metadata.settings().cluster.is_standalone())
    return {ErrorCode::invalid_config, "No stray partition has that topic id; see the broker's log."};
  if (needed <= std::ssize(added.partitions)) return {};
  return {ErrorCode::invalid_partitions, fmt::format("That topic had at least {} partitions.", needed)};
}

bool is_too_large(const Request& request, const BrokerConfig& config) {
  std::int64_t partitions = 0;
  for (const Request::Topic& topic : request.topics) {
    const bool by_default = topic.num_partitions == NewTopic::unset && topic.assignments.empty();
    partitions += std::max<std::int64_t>(
        {1, by_default ? config.num_partitions : topic.num_partitions, std::ssize(topic.assignments)});
  }
  return partitions > max_new_partitions;
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  Response response;
  const auto repeated = repeated_keys(request.topics, &Request::Topic::name);
  const bool too_large = is_too_large(request, context.metadata.config());
  std::set<std::string_view> seen;
  for (const Request::Topic& wanted : request.topics) {
    if (!seen.insert(wanted.name).second) continue;
    MetadataRecords records;
    const Metadata::Decide create = [&](const Controller& controller) -> Decision {
      if (too_large)
        return {{ErrorCode::policy_violation,
                 fmt::format("One request makes at most {} partitions.", max_new_partitions)}};
      if (repeated.contains(wanted.name)) return {{ErrorCode::invalid_request, "Duplicate topic name."}};
      // Adopting reveals another topic's records.
      const bool adopts = std::ranges::count(wanted.configs, adopt_key, &Request::Config::name) > 0;
      if (adopts && !context.may_on_cluster(AclOperation::alter))
        return {{ErrorCode::cluster_authorization_failed,
                 "Adopting stray partitions needs Alter on the cluster."}};
      if (!may_create_topic(context, wanted.name))
        return {{ErrorCode::topic_authorization_failed, "Authorization failed."}};
      Decision decision = decide(wanted, controller);
      const ApiError adoption =
          decision.outcome.ok() ? check_adoption(decision.records, context) : ApiError{};
      if (!adoption.ok()) return {adoption};
      records = decision.records;
      return decision;
    };
    const ApiError outcome = co_await apply_change(context, create, request.validate_only);
    Response::Topic result{
        .name = wanted.name, .error_code = outcome.error, .error_message = outcome.message};
    result.configs.emplace();
    if (outcome.ok()) describe(records, context, result);
    response.topics.push_back(std::move(result));
  }
  co_return response;
}

}  // namespace create_topics_api

namespace create_partitions_api {

using Request = protocol::CreatePartitionsRequest;
using Response = Request::Response;

Decision decide(const Request::Topic& topic, const Controller& controller) {
  std::optional<std::vector<Replicas>> assignments;
  if (topic.assignments) {
    assignments.emplace();
    for (const Request::Assignment& assignment : *topic.assignments)
      assignments->push_back(assignment.broker_ids);
  }
  return controller.add_partitions(topic.name, topic.count, assignments);
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  Response response;
  const auto repeated = repeated_keys(request.topics, &Request::Topic::name);
  std::set<std::string_view> seen;
  for (const Request::Topic& topic : request.topics) {
    if (!seen.insert(topic.name).second) continue;
    const Metadata::Decide grow = [&](const Controller& controller) -> Decision {
      if (repeated.contains(topic.name)) return {{ErrorCode::invalid_request, "Duplicate topic name."}};
      if (!context.may_on_topic(AclOperation::alter, topic.name))
        return {{ErrorCode::topic_authorization_failed}};
      return decide(topic, controller);
    };
    const ApiError outcome = co_await apply_change(context, grow, request.validate_only);
    response.results.push_back({topic.name, outcome.error, outcome.message});
  }
  co_return response;
}

}  // namespace create_partitions_api

namespace delete_topics_api {

using Request = protocol::DeleteTopicsRequest;
using Response = Request::Response;

// Fills in the half of the topic's identity that the request left out, if the caller may know it.
Decision decide(const RequestContext& context, const Controller& controller, Response::Topic& result) {
  if (!context.metadata.config().delete_topics) {
    return {{context.version < 3 ? ErrorCode::invalid_request : ErrorCode::topic_deletion_disabled,
             "delete.topic.enable is false."}};
  }
  if (result.name.has_value() == result.topic_id.known()) {
    return {{ErrorCode::invalid_request, "Give either the topic's name or its id."}};
  }
  const MetadataImage& image = controller.image();
  const Topic* topic = result.name ? image.find_topic(*result.name) : image.find_topic(result.topic_id);
  if (topic == nullptr && !result.name) return {{ErrorCode::unknown_topic_id}};
  const std::string name = topic == nullptr ? *result.name : topic->name;

  const bool on_all = context.may_on_cluster(AclOperation::remove);
  if (!on_all && !context.may_on_topic(AclOperation::describe, name))
    return {{ErrorCode::topic_authorization_failed}};
  result.name = name;
  if (topic != nullptr) {
    if (!on_all && !context.may_on_topic(AclOperation::remove, name))
      return {{ErrorCode::topic_authorization_failed}};
    result.topic_id = topic->id;
  }
  return controller.remove_topic(name);
}

Task<Response> handle(const Request& request, const RequestContext& context) {
  std::vector<Request::Topic> topics = request.topics;
  for (const std::string& name : request.topic_names) topics.push_back({.name = name});
  const auto identity = [](const Request::Topic& topic) { return std::pair{topic.name, topic.topic_id}; };
  const auto repeated = repeated_keys(topics, identity);

  Response response;
  std::set<std::pair<std::optional<std::string>, Uuid>> seen;
  for (const Request::Topic& topic : topics) {
    if (!seen.insert(identity(topic)).second) continue;
    Response::Topic result{topic.name, topic.topic_id};
    const Metadata::Decide remove = [&](const Controller& controller) -> Decision {
      if (repeated.contains(identity(topic))) return {{ErrorCode::invalid_request, "Duplicate topic."}};
      result = {topic.name, topic.topic_id};
      return decide(context, controller, result);
    };
    const ApiError outcome = co_await context.metadata.change(remove);
    result.error_code = outcome.error;
    result.error_message = outcome.message;
    response.responses.push_back(std::move(result));
  }
  co_return response;
}

}  // namespace delete_topics_api

}  // namespace

std::vector<Handler> topic_apis() {
  return {make_handler(&create_topics_api::handle), make_handler(&create_partitions_api::handle),
          make_handler(&delete_topics_api::handle)};
}

}  // namespace twinlog::engine
