#include "mirror/ops/status/lost_replays.h"

#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "mirror/ops/status/inactive_site.h"
#include "mirror/ops/status/origin_headers.h"

namespace twinlog::mirror {
namespace {

// One of a link's two partitions, as listed.
struct ListedLog {
  client::Cluster* site = nullptr;
  TopicPartition partition;
  Uuid topic_id;
  Offset start;
  Offset end;
};

ListedLog log_on(Side side, FlowContext& flow, const LinkSnapshot& link) {
  const PartitionOffsets& offsets = link.offsets;
  if (side == Side::source) {
    return {&flow.source_admin, link.ends.source, offsets.source_topic_id, on_wire(offsets.source_start),
            on_wire(offsets.source_end)};
  }
  return {&flow.target_admin, link.ends.target, offsets.target_topic_id, on_wire(offsets.target_start),
          on_wire(offsets.target_end)};
}

// A restored site can have its old leader epoch again, so only the contents tell. What has expired or was
// deleted is not lost.
Task<bool> may_have_lost(const ListedLog& log, Timestamp since, const FinishedReplay& replay) {
  if (log.topic_id != replay.topic_id || log.start > replay.from) co_return false;
  if (log.end < replay.end) co_return true;
  bool is_there = false;
  const std::function<bool(const records::Record&)> note = [&](const records::Record& record) {
    is_there = origin_under(record, replay_header, since).known();
    return false;
  };
  client::PartitionReader reader{*log.site,
                                 log.partition,
                                 replay.end - 1,
                                 replay.end,
                                 {.isolation = protocol::IsolationLevel::read_uncommitted, .bytes = 1}};
  co_await reader.visit_records(note);
  co_return !is_there;
}

// The same from the target alone, for a replay on the source.
bool may_lack_copies(const FlowContext& flow, const LinkSnapshot& link, const FinishedReplay& replay,
                     UncopiedReplays uncopied) {
  const std::string& topic = link.ends.source.topic;
  if (!link.progress || link.progress->position.source_topic_id != replay.topic_id ||
      on_wire(link.offsets.target_start) > replay.copied_from)
    return false;
  // A transform may have dropped them, or their headers.
  if (on_wire(link.progress->position.source) >= replay.end) return !flow.topics.transforms_records(topic);
  return uncopied == UncopiedReplays::doubted || flow.topics.judge(topic) == TopicVerdict::promoted;
}

class ReplayFinder {
 public:
  ReplayFinder(Timestamp since, const Rescue& rescue)
      : since_(since), all_(rescue.ended_records), last_(rescue.last), kept_(rescue.replayed.before) {}

  [[nodiscard]] KeptReplay kept() const { return kept_; }
  [[nodiscard]] bool has_all() const { return kept_.records >= all_ || kept_.end > last_; }

  // The ranges must come in the order of the records that they can hold.
  Task<> read(client::Cluster& site, TopicPartition partition, Offset from, Offset end) {
    if (has_all()) co_return;
    const std::function<bool(const records::Record&)> note = [this](const records::Record& record) {
      const Offset origin = origin_under(record, replay_header, since_);
      if (origin >= kept_.end) kept_ = {origin + 1, kept_.records + 1};
      return !has_all();
    };
    client::PartitionReader reader{site, std::move(partition), from, end, {.bytes = 512 << 10}};
    co_await reader.visit_records(note);
  }

 private:
  Timestamp since_;
  std::int64_t all_;
  Offset last_;
  KeptReplay kept_;
};

Task<std::optional<KeptReplay>> find_kept(FlowContext& flow, const FlowSnapshot& snapshot, Timestamp since,
                                          const Rescue& rescue, const LinkSnapshot& link,
                                          UncopiedReplays uncopied) {
  const FinishedReplay& replay = rescue.replayed;
  const bool on_source = rescue.replayed_on == Side::source;
  const ListedLog written = log_on(rescue.replayed_on, flow, link);
  ReplayFinder finder{since, rescue};
  if (snapshot.has_source) {
    const bool is_in_doubt = co_await may_have_lost(written, since, replay);
    if (!is_in_doubt) co_return std::nullopt;
    co_await finder.read(*written.site, written.partition, replay.from, std::min(replay.end, written.end));
  } else if (!on_source || !may_lack_copies(flow, link, replay, uncopied)) {
    co_return std::nullopt;
  }
  ListedLog copy = log_on(on_source ? Side::target : Side::source, flow, link);
  const SourceOffset end{replay.end.value};
  if (on_source && link.progress && link.progress->position.source > end)
    copy.end = std::min(copy.end, on_wire(link.progress->translate(end).offset));
  co_await finder.read(*copy.site, copy.partition, std::max(replay.copied_from, copy.start), copy.end);
  const TopicPartition saved{rescued_topic(written.partition.topic), written.partition.partition};
  const client::TopicLayout* layout = find_in(snapshot.target, saved.topic);
  if (layout != nullptr && saved.partition < layout->partition_count())
    co_await finder.read(flow.target_admin, saved, Offset{0}, client::PartitionReader::no_end);
  co_return finder.has_all() ? std::nullopt : std::optional{finder.kept()};
}

}  // namespace

Task<LostReplays> find_lost_replays(FlowContext& flow, const FlowSnapshot& snapshot,
                                    UncopiedReplays uncopied) {
  constexpr std::size_t fetches_at_once = 16;
  std::vector<std::pair<RescueName, Rescue>> replayed;
  std::ranges::copy_if(flow.state().switches().rescues, std::back_inserter(replayed),
                       [](const auto& entry) { return entry.second.replayed.end.known(); });
  LostReplays lost;
  const auto look = [&](std::size_t index) -> Task<> {
    const RescueName& name = replayed[index].first;
    const Rescue& rescue = replayed[index].second;
    const LinkSnapshot* link = snapshot.find({rescue.topic, name.partition.partition});
    if (link == nullptr || !link->failure.empty()) co_return;
    const std::optional<KeptReplay> kept =
        co_await find_kept(flow, snapshot, name.since, rescue, *link, uncopied);
    if (kept) lost[name] = *kept;
  };
  if (!replayed.empty()) co_await io::for_each_index(replayed.size(), fetches_at_once, look);
  co_return lost;
}

}  // namespace twinlog::mirror
