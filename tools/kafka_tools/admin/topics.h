#pragma once

// `twinlog topics`. Only listing and describing are safe to repeat.

#include "common/report/report.h"
#include "tools/kafka_tools/admin/option_values.h"
#include "tools/kafka_tools/admin/topic_choice.h"

namespace twinlog::mirror::admin {

struct TopicQuery {
  TopicChoice choice;
  bool may_be_missing = false;
};

// With none of these set, everything is shown. A partition is shown if it meets any that is.
struct TopicFilter {
  bool under_replicated = false;
  bool unavailable = false;
  bool under_min_isr = false;
  bool at_min_isr = false;
  bool with_overrides = false;  // Shows topics without their partitions.
  std::string id;

  [[nodiscard]] bool seeks_trouble() const {
    return under_replicated || unavailable || under_min_isr || at_min_isr;
  }
  [[nodiscard]] bool shows(const client::TopicLayout& topic, std::size_t partition,
                           std::int64_t min_isr) const;
};

struct TopicShape {
  std::int32_t partitions = -1;  // -1 leaves these two to the broker.
  std::int16_t replicas = -1;
  Assignment assignment;  // Of every partition, old ones included. May be empty.
  Pairs configs;
};

Task<report::Report> list_topics(client::Cluster& cluster, const TopicChoice& choice);
Task<report::Report> describe_topics(client::Cluster& cluster, const TopicQuery& query,
                                     const TopicFilter& filter);
Task<report::Report> create_topic(client::Cluster& cluster, std::string topic, const TopicShape& shape,
                                  bool may_exist);
Task<report::Report> add_partitions(client::Cluster& cluster, const TopicQuery& query,
                                    const TopicShape& shape);
Task<report::Report> remove_topics(client::Cluster& cluster, const TopicQuery& query);

}  // namespace twinlog::mirror::admin
