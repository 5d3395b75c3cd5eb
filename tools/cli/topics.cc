#include "tools/kafka_tools/admin/topics.h"

#include "tools/cli/site_command.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::cli {
namespace {

struct TopicsOptions : SiteOptions {
  bool list = false;
  bool describe = false;
  bool create = false;
  bool alter = false;
  bool remove = false;
  std::string topic;
  std::string partitions;
  std::string replicas;
  std::string assignment;
  std::vector<std::string> configs;
  bool if_exists = false;
  bool if_not_exists = false;
  bool excludes_internal = false;
  admin::TopicFilter filter;
};

admin::TopicChoice shown_topics(const TopicsOptions& options) {
  admin::TopicChoice choice = admin::choose_topics(options.topic.empty() ? ".*" : options.topic, "--topic");
  choice.patterns_match_internal = !options.excludes_internal;
  return choice;
}

admin::TopicShape shape_of(const TopicsOptions& options) {
  constexpr std::int64_t most_replicas = std::numeric_limits<std::int16_t>::max();
  const auto partitions = number_of(options.partitions, "--partitions", 1, admin::max_int32);
  const auto replicas = number_of(options.replicas, "--replication-factor", -1, most_replicas);
  admin::TopicShape shape{.partitions = static_cast<std::int32_t>(partitions.value_or(-1)),
                          .replicas = static_cast<std::int16_t>(replicas.value_or(-1)),
                          .configs = admin::parse_pairs(options.configs, "--config")};
  if (!options.assignment.empty()) shape.assignment = admin::parse_assignment(options.assignment);
  return shape;
}

report::Report act(const TopicsOptions& options, const std::vector<Argument>& own, const Site& site) {
  const std::string action = one_of(own, "--list --describe --create --alter --delete");
  if (options.list) {
    allow_only(own, action, "--topic --exclude-internal");
    return admin::ask(site, admin::list_topics, shown_topics(options));
  }
  if (options.describe) {
    allow_only(
        own, action,
        "--topic --topic-id --if-exists --exclude-internal --topics-with-overrides --unavailable-partitions "
        "--under-replicated-partitions --under-min-isr-partitions --at-min-isr-partitions");
    const admin::TopicQuery query{shown_topics(options), options.if_exists || options.topic.empty()};
    return admin::ask(site, admin::describe_topics, query, options.filter);
  }
  if (options.create) {
    allow_only(own, action,
               "--topic --partitions --replication-factor --replica-assignment --config --if-not-exists");
    at_most_one_of(own, "--replica-assignment --partitions");
    at_most_one_of(own, "--replica-assignment --replication-factor");
    admin::choose_one_topic(options.topic, "--topic");
    return admin::ask_once(site, admin::create_topic, options.topic, shape_of(options),
                           options.if_not_exists);
  }
  const admin::TopicQuery query{admin::choose_topics(options.topic, "--topic"), options.if_exists};
  if (options.remove) {
    allow_only(own, action, "--topic --if-exists");
    return admin::ask_once(site, admin::remove_topics, query);
  }
  if (!options.configs.empty())
    throw Error(
        "change a topic's settings with `twinlog configs --alter --topic NAME --add-config KEY=VALUE`");
  allow_only(own, action, "--topic --partitions --replica-assignment --if-exists");
  if (options.partitions.empty()) throw Error("--alter needs --partitions, the new total");
  return admin::ask_once(site, admin::add_partitions, query, shape_of(options));
}

}  // namespace

Command topics_command() {
  const auto options = std::make_shared<TopicsOptions>();
  admin::TopicFilter& filter = options->filter;
  const std::vector<Argument> own{
      {"--list", "List topics, one to a line.", &options->list},
      {"--describe", "Show topics and their partitions.", &options->describe},
      {"--create", "Create a topic.", &options->create},
      {"--alter", "Add partitions.", &options->alter},
      {"--delete", "Delete topics.", &options->remove},
      {"--topic", "A name. Except with --create, also regular expressions, separated by commas.",
       &options->topic},
      {"--topic-id", "Describe the topic with this id.", &filter.id},
      {"--partitions", "How many partitions. Default: the broker's.", &options->partitions},
      {"--replication-factor", "How many replicas. Default: the broker's.", &options->replicas},
      {"--replica-assignment", "Each partition's brokers, as in 1:2,2:3.", &options->assignment},
      repeatable("--config", "KEY=VALUE, a setting of the new topic.", options->configs),
      {"--if-exists", "A missing topic is no failure.", &options->if_exists},
      {"--if-not-exists", "An existing topic is no failure.", &options->if_not_exists},
      {"--exclude-internal", "Leave out the brokers' own topics.", &options->excludes_internal},
      {"--topics-with-overrides", "Only topics with settings of their own.", &filter.with_overrides},
      {"--unavailable-partitions", "Only partitions without a leader.", &filter.unavailable},
      {"--under-replicated-partitions", "Only partitions with a replica out of sync.",
       &filter.under_replicated},
      {"--under-min-isr-partitions", "Only partitions below min.insync.replicas.", &filter.under_min_isr},
      {"--at-min-isr-partitions", "Only partitions at min.insync.replicas.", &filter.at_min_isr}};
  return admin_command(
      {.name = "topics",
       .summary = "List, describe, create, grow and delete topics.",
       .example = "twinlog topics --bootstrap-server localhost:9092 --create --topic orders --partitions 6"},
      options, own, act);
}

}  // namespace twinlog::cli
