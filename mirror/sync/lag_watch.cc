#include "mirror/sync/lag_watch.h"

#include "common/base/log.h"
#include "common/client/offsets.h"

namespace twinlog::mirror {
namespace {

// Shorter transactions are the source's ordinary work.
constexpr Duration long_standstill{3000};

}  // namespace

Task<bool> LagWatch::measure() {
  const std::vector<TopicPartition> sources = links_->held();
  const auto ends = co_await client::list_offsets(flow_->source, sources, protocol::latest_timestamp);
  std::vector<LinkStatus> statuses;
  std::map<TopicPartition, Standstill> standing;
  for (const auto& [source, end] : ends) {
    links_->note_source_epoch(source, end.epoch);
    const Ledger* ledger = flow_->journal().ledger(source);
    if (ledger == nullptr) continue;
    const Progress& progress = ledger->progress;
    LinkStatus& status = statuses.emplace_back(LinkStatus{.source = source,
                                                          .lost = progress.lost,
                                                          .lost_count = progress.lost_count,
                                                          .skipped_count = progress.skipped_count});
    if (!end.offset.known()) continue;
    status.lag = std::max<std::int64_t>(end.offset - on_wire(progress.source), 0);
    if (status.lag == 0) continue;
    const auto before = standing_.find(source);
    const bool stands = before != standing_.end() && before->second.at == progress.source;
    standing[source] = stands ? before->second : Standstill{progress.source, steady_now()};
  }
  if (flow_->settings.read_committed) co_await explain(standing);

  for (const auto& [source, before] : standing_) {
    if (before.cause && !(standing.contains(source) && standing.at(source).cause))
      report(source, std::nullopt);
  }
  standing_ = std::move(standing);
  for (LinkStatus& status : statuses) {
    if (standing_.contains(status.source)) status.held_by = standing_.at(status.source).cause;
  }
  post(std::move(statuses));
  co_return true;
}

Task<> LagWatch::explain(std::map<TopicPartition, Standstill>& standing) {
  std::vector<TopicPartition> unexplained;
  for (const auto& [source, standstill] : standing) {
    if (!standstill.cause && steady_now() - standstill.since >= long_standstill)
      unexplained.push_back(source);
  }
  const auto stable_ends = co_await client::list_offsets(
      flow_->source, unexplained, protocol::latest_timestamp, protocol::IsolationLevel::read_committed);
  for (const auto& [source, stable_end] : stable_ends) {
    Standstill& standstill = standing.at(source);
    if (!stable_end.offset.known() || stable_end.offset > on_wire(standstill.at)) continue;
    try {
      standstill.cause = co_await describe_transaction(source, stable_end.offset);
      report(source, standstill.cause);
    } catch (const Error& failure) {
      log::debug("{}: cannot look at its open transaction: {}", link_name(flow_->settings, source),
                 failure.what());
    }
  }
}

Task<OpenTransaction> LagWatch::describe_transaction(const TopicPartition& source, Offset first) {
  const client::FetchOptions one_batch{.bytes = 1};
  const auto fetched = co_await client::fetch_once(flow_->source, source, first,
                                                   protocol::IsolationLevel::read_uncommitted, one_batch);
  records::BatchSplitter splitter{fetched.records.bytes};
  const auto batch = splitter.next();
  if (!batch || !batch->header().transactional) throw Error("none begins at offset {}", first.value);
  const records::BatchHeader& header = batch->header();
  co_return OpenTransaction{SourceOffset{first.value}, header.producer.id,
                            header.log_append_time ? header.max_timestamp : header.base_timestamp};
}

void LagWatch::report(const TopicPartition& source, const std::optional<OpenTransaction>& cause) const {
  const std::string name = link_name(flow_->settings, source);
  if (!cause) return log::resolved(name + " transaction", name + " is not held back any more");
  const auto age = std::chrono::floor<std::chrono::seconds>(wall_now() - cause->began);
  log::trouble(name + " transaction",
               fmt::format("{} is held back at offset {} by an open transaction of producer {}, which is {} "
                           "s old; it goes on when that commits, aborts or times out",
                           name, cause->first.value, cause->producer.value, age.count()));
}

void LagWatch::post(std::vector<LinkStatus> links) {
  board_->post({flow_->settings.source_alias, flow_->settings.target_alias}, std::move(links));
}

}  // namespace twinlog::mirror
