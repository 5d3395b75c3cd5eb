#include "mirror/sync/topic_creation.h"

#include "common/base/log.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

const std::string cleanup_policy = "cleanup.policy";

bool may_blame_a_setting(ErrorCode code) {
  return code == ErrorCode::invalid_config || code == ErrorCode::policy_violation ||
         code == ErrorCode::invalid_request;
}

Task<client::ApiError> create_one(client::Cluster& site, const client::NewTopic& topic,
                                  client::Effect effect) {
  const std::vector<client::NewTopic> one{topic};
  const client::Outcomes outcomes = co_await client::create_topics(site, one, effect);
  co_return outcomes.at(topic.name);
}

// A site does not say which setting it dislikes in a form that can be read, so each is tried in turn.
Task<client::ApiError> create_without_refused_settings(client::Cluster& site, const client::NewTopic& wanted,
                                                       const std::string& essential) {
  client::NewTopic topic = wanted;
  std::erase_if(topic.configs, [&](const auto& setting) { return setting.first != essential; });
  const client::ApiError bare = co_await create_one(site, topic, client::Effect::validate_only);
  if (!bare.ok()) co_return bare;
  for (const auto& setting : wanted.configs) {
    if (!topic.configs.insert(setting).second) continue;
    const client::ApiError tried = co_await create_one(site, topic, client::Effect::validate_only);
    if (!may_blame_a_setting(tried.error)) continue;
    topic.configs.erase(setting.first);
    report_refused_setting(site, topic.name, setting.first, tried);
  }
  co_return co_await create_one(site, topic, client::Effect::apply);
}

// Small segments let the cleaner keep the topic, which is read whole at each start, near its live size.
// A producer id must be on disk before any batch under it is, or a loss of power makes copies look like
// originals.
InternalTopic state_topic_on(client::Cluster& site, const std::string& from,
                             const ReplicationFactor& factor) {
  return {site,
          {.name = state_topic(from), .configs = {{"flush.messages", "1"}, {"segment.bytes", "16777216"}}},
          factor,
          "offset.storage.replication.factor"};
}

}  // namespace

void report_refused_setting(const client::Cluster& site, const std::string& topic, const std::string& key,
                            const client::ApiError& outcome) {
  log::trouble(
      fmt::format("setting {} of {} on {}", key, topic, site.alias()),
      fmt::format("site {} refuses the setting {} for {}: {}; the topic keeps that site's value, and its "
                  "records are still copied. List the setting in config.properties.exclude to accept that",
                  site.alias(), key, topic, outcome.text()),
      "refused");
}

Task<std::int16_t> replicas_on(client::Cluster& site, ReplicationFactor factor) {
  const auto connection = co_await site.any_broker();
  co_return !factor.stated && connection->has_feature("twinlog.standalone") ? std::int16_t{1} : factor.value;
}

Task<client::Outcomes> create_new_topics(client::Cluster& site, std::vector<client::NewTopic> topics,
                                         std::string essential) {
  client::Outcomes outcomes = co_await client::create_topics(site, topics);
  for (const client::NewTopic& topic : topics) {
    client::ApiError& outcome = outcomes.at(topic.name);
    if (may_blame_a_setting(outcome.error) && !topic.configs.empty()) {
      outcome = co_await create_without_refused_settings(site, topic, essential);
    }
  }
  co_return outcomes;
}

Task<client::Outcomes> create_topics_as_allowed(client::Cluster& site, std::vector<client::NewTopic> topics,
                                                std::string essential) {
  client::Outcomes outcomes = co_await create_new_topics(site, topics, essential);
  for (auto& [name, outcome] : outcomes) {
    if (outcome.error == ErrorCode::topic_already_exists) outcome = {};
  }
  co_return outcomes;
}

std::string explain_creation(const client::Cluster& site, const client::NewTopic& topic,
                             const client::ApiError& outcome, std::string_view factor_key) {
  std::string cure;
  if (outcome.error == ErrorCode::invalid_replication_factor) {
    cure =
        fmt::format("; it needs {} replicas, so start more brokers or change {}", topic.replicas, factor_key);
  } else if (outcome.error == ErrorCode::policy_violation) {
    cure = fmt::format("; it was asked for with {} replicas ({}), so change that or create it by hand",
                       topic.replicas, factor_key);
  } else if (outcome.error == ErrorCode::topic_authorization_failed ||
             outcome.error == ErrorCode::cluster_authorization_failed) {
    cure = "; grant DESCRIBE, CREATE, READ and WRITE on it, as `twinlog check --connect` shows";
  }
  return fmt::format("site {} does not create {}: {}{}", site.alias(), topic.name, outcome.text(), cure);
}

InternalTopic::InternalTopic(client::Cluster& site, client::NewTopic topic, const ReplicationFactor& factor,
                             std::string factor_key)
    : site_(&site), topic_(std::move(topic)), factor_(&factor), factor_key_(std::move(factor_key)) {
  topic_.configs[cleanup_policy] = "compact";
}

Task<> InternalTopic::ensure() {
  if (exists_) co_return;
  const client::TopicLayout layout = co_await site_->describe_topic(topic_.name);
  if (layout.error != ErrorCode::none) {
    topic_.replicas = co_await replicas_on(*site_, *factor_);
    const std::vector<client::NewTopic> one{topic_};
    const client::Outcomes outcomes = co_await create_topics_as_allowed(*site_, one, cleanup_policy);
    const client::ApiError& outcome = outcomes.at(topic_.name);
    if (retriable(outcome.error)) throw client::kafka_error(outcome.error, "creating " + topic_.name);
    if (!outcome.ok()) throw Error("{}", explain_creation(*site_, topic_, outcome, factor_key_));
  }
  exists_ = true;
}

Task<> InternalTopic::append(std::span<const client::Message> messages) {
  co_await ensure();
  try {
    co_await client::append(*site_, first_partition(), messages);
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::kafka)) throw;
    doubt();
    throw;
  }
}

InternalTopic state_topic_of(FlowContext& flow) {
  return state_topic_on(flow.target_admin, flow.settings.source_alias, flow.settings.offset_storage_replicas);
}

InternalTopic reverse_state_topic_of(FlowContext& flow) {
  return state_topic_on(flow.source_admin, flow.settings.target_alias, flow.settings.reverse_state_replicas);
}

}  // namespace twinlog::mirror
