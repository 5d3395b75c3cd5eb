#pragma once

// One site's responses about the partitions of links that start together.

#include "common/client/offsets.h"

namespace twinlog::mirror {

struct SiteOffsets {
  client::TopicLayouts layouts;
  client::ListedOffsets starts;
  client::ListedOffsets ends;
  client::ListedOffsets log_ends;  // With what is not yet replicated, which `ends` and fetches leave out.
  Instant listed;

  [[nodiscard]] LeaderEpoch epoch_of(const TopicPartition& partition) const;
  // These throw ErrorKind::kafka if the site has not said.
  [[nodiscard]] BrokerId leader_of(const TopicPartition& partition) const;
  [[nodiscard]] std::int64_t start_of(const TopicPartition& partition) const;
  [[nodiscard]] std::int64_t end_of(const TopicPartition& partition) const;
};

struct PartitionsToList {
  std::vector<TopicPartition> partitions;
  std::vector<TopicPartition> log_ends;
};

Task<> list_site_offsets(client::Cluster& site, const PartitionsToList& wanted, SiteOffsets& offsets);

}  // namespace twinlog::mirror
