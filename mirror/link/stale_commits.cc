#include "mirror/link/stale_commits.h"

#include "common/client/errors.h"
#include "common/client/groups.h"
#include "common/io/loop.h"

namespace twinlog::mirror {

Task<> StaleCommitFinder::read_groups() {
  constexpr std::size_t groups_at_once = 64;
  const client::GroupList list = co_await client::list_consumer_groups(flow_->source_admin);
  throw_if_failed(list.failure);
  const std::vector<std::string> groups{list.groups.begin(), list.groups.end()};
  std::map<TopicPartition, std::set<Offset>> committed;
  const auto read = [&](std::size_t index) -> Task<> {
    if (!flow_->settings.groups.accepts(groups[index])) co_return;
    const client::CommittedOffsets offsets =
        co_await client::fetch_committed_offsets(flow_->source_admin, groups[index]);
    for (const auto& [partition, entry] : offsets) committed[partition].insert(entry.offset);
  };
  co_await io::for_each_index(groups.size(), groups_at_once, read);
  // Other flows into the partition go by these, though the source may have lost them too.
  for (const auto& [name, stored] : flow_->state().reports().group_offsets)
    committed[name.partition].insert(on_wire(stored.offset));
  committed_ = std::move(committed);
}

Task<> StaleCommitFinder::find(TopicPartition source, LostRange lost, LinkPosition& position) {
  // The coordinators may have restarted too. The copy must not wait long for them.
  constexpr int most_tries = 4;
  constexpr Duration pause{500};
  const auto lock = co_await reading_.lock();
  for (int tries = std::exchange(has_tried_, true) ? 0 : most_tries; tries > 0; --tries) {
    const std::optional<Error> failure = co_await io::error_of(read_groups());
    if (!failure || !failure->is(ErrorKind::kafka) || !client::is_retriable(*failure)) break;
    co_await io::sleep_for(pause);
  }
  if (!committed_) co_return position.note_stale_commits({lost.first + 1, lost.end + 1, lost.first});
  for (const Offset committed : (*committed_)[source]) {
    const SourceOffset offset{committed.value};
    if (offset > lost.first) position.note_stale_commits({offset, offset + 1, lost.first});
  }
}

}  // namespace twinlog::mirror
