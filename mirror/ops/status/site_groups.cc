#include "mirror/ops/status/site_groups.h"

#include "common/client/errors.h"
#include "common/client/share_groups.h"
#include "common/io/loop.h"
#include "mirror/sync/group_rules.h"

namespace twinlog::mirror {

Offset SiteGroups::position(const std::string& group, const TopicPartition& partition) const {
  const client::CommittedOffsets* own = find_in(positions, group);
  const client::CommittedOffset* found = own == nullptr ? nullptr : find_in(*own, partition);
  return found == nullptr ? Offset{} : found->offset;
}

Task<SiteGroups> read_groups(client::Cluster& site, NameFilter chosen) {
  constexpr std::size_t groups_at_once = 64;
  client::GroupList list = co_await client::list_groups_with_offsets(site);
  throw_if_failed(list.failure);
  std::erase_if(list.groups, [&](const std::string& group) {
    return !chosen.accepts(group) || group.starts_with(drill_group_prefix);
  });
  std::erase_if(list.unknown_types, [&](const auto& entry) { return !chosen.accepts(entry.first); });
  SiteGroups groups{.share_groups = list.share_groups, .unknown_types = list.unknown_types};
  groups.live = co_await client::live_groups(site, list);
  const std::vector<std::string> names{list.groups.begin(), list.groups.end()};
  const auto read = [&](std::size_t index) -> Task<> {
    const auto fetch = list.share_groups.contains(names[index]) ? client::fetch_start_offsets
                                                                : client::fetch_committed_offsets;
    client::CommittedOffsets positions = co_await fetch(site, names[index]);
    groups.positions[names[index]] = std::move(positions);
  };
  co_await io::for_each_index(names.size(), groups_at_once, read);
  co_return groups;
}

Task<Checkpoints> read_checkpoints(FlowContext& flow, NameFilter chosen,
                                   std::function<bool(const mm2::Checkpoint&)> counts) {
  Checkpoints checkpoints;
  const TopicPartition partition{flow.settings.topics.naming.checkpoints_topic(), 0};
  const client::TopicLayout layout = co_await flow.target_admin.describe_topic(partition.topic);
  if (layout.error == protocol::ErrorCode::unknown_topic_or_partition) co_return checkpoints;
  const std::function<void(const records::Record&)> visit = [&](const records::Record& record) {
    if (const auto checkpoint = mm2::read_checkpoint(record)) {
      if (!counts || counts(*checkpoint))
        checkpoints[{checkpoint->group, checkpoint->partition}] = {*checkpoint, record.timestamp};
    } else if (const auto name = mm2::read_checkpoint_key(record)) {
      checkpoints.erase(*name);
    }
  };
  // A worker that removes old keys moves the log's start, once it has written the others again.
  for (bool is_last_try = false;; is_last_try = true) {
    try {
      co_await client::read_to_end(flow.target_admin, partition, Offset{}, visit);
      break;
    } catch (const Error& failure) {
      if (is_last_try || failure.code() != protocol::ErrorCode::offset_out_of_range) throw;
      checkpoints.clear();
    }
  }
  std::erase_if(checkpoints, [&](const auto& entry) { return !chosen.accepts(entry.first.group); });
  co_return checkpoints;
}

}  // namespace twinlog::mirror
