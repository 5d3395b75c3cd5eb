#pragma once

#include <memory>

#include "common/client/cluster.h"
#include "mirror/model/settings.h"

namespace twinlog::mirror {

// One flow's settings and clients, on one loop. Nothing is contacted until it is used.
struct FlowSites {
  explicit FlowSites(FlowSettings flow) : settings(std::move(flow)) {}

  client::Cluster& offset_syncs_site() {
    return settings.offset_syncs_on_target ? target_admin : source_admin;
  }
  [[nodiscard]] TopicPartition offset_syncs_partition() const {
    return {settings.topics.naming.offset_syncs_topic(settings.offset_syncs_on_target), 0};
  }

  FlowSettings settings;  // Filters and intervals may change between any two steps of a task.
  std::shared_ptr<client::TimeoutWatch> source_watch = std::make_shared<client::TimeoutWatch>();
  std::shared_ptr<client::TimeoutWatch> target_watch = std::make_shared<client::TimeoutWatch>();
  client::Cluster source{settings.source, source_watch};
  client::Cluster target{settings.target, target_watch};
  client::Cluster source_admin{settings.source_admin, source_watch};
  client::Cluster target_admin{settings.target_admin, target_watch};
  // A broker serves one request of a connection at a time, so a slow coordinator would hold up all else.
  client::Cluster target_groups{settings.target_admin, target_watch};
};

}  // namespace twinlog::mirror
