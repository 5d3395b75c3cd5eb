#include "mirror/state/state_store.h"

#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "common/records/record_reader.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

bool means_gone(ErrorCode code) {
  return code == ErrorCode::unknown_topic_or_partition || code == ErrorCode::unknown_topic_id ||
         code == ErrorCode::inconsistent_topic_id;
}

}  // namespace

Task<bool> StateStore::load() {
  const auto lock = co_await reading_.lock();
  const client::TopicLayout layout = co_await target_->describe_topic(partition_.topic);
  if (layout.error == ErrorCode::unknown_topic_or_partition) co_return false;
  client::throw_if_error(layout.error, fmt::format("reading {} on {}", partition_.topic, target_->alias()));
  topic_id_ = layout.id;
  state_ = {};
  commit_order_ = {};
  last_batch_epoch_ = {};
  last_batch_time_ = no_timestamp;
  start_ = co_await client::list_offset(*target_, partition_, protocol::earliest_timestamp);
  read_up_to_ = start_;
  co_await read_new();
  is_loaded_ = true;
  co_return true;
}

Task<bool> StateStore::refresh() {
  if (!is_loaded_) co_return co_await load();
  co_await follow();
  co_return true;
}

void StateStore::start_over() {
  is_loaded_ = false;
  loss_.clear();
  unconfirmed_.clear();
}

Task<> StateStore::follow() {
  const auto lock = co_await reading_.lock();
  const Instant began = steady_now();
  try {
    if (loss_.empty()) co_await read_new();
    read_failure_.clear();
  } catch (const Error& failure) {
    read_failure_ = failure.what();
    if (!means_gone(failure.code()) && failure.code() != ErrorCode::offset_out_of_range) throw;
    loss_ = means_gone(failure.code()) ? "is gone" : "was cut short";
  }
  if (!loss_.empty())
    throw Error(ErrorKind::state_lost, "{} on {} {}", partition_.topic, target_->alias(), loss_);
  if (on_followed_) on_followed_(began);
}

Task<> StateStore::follow_past(Offset offset) {
  constexpr Duration pause{5};
  co_await follow();
  while (commit_order_.is_undecided(offset)) {
    co_await io::sleep_for(pause);
    co_await follow();
  }
}

Task<> StateStore::read_new() {
  // A new leader's high watermark may be behind. A fetch hides that, but listing offsets refuses.
  const std::vector<TopicPartition> partitions{partition_};
  const auto listed = co_await client::list_offsets(*target_, partitions, protocol::latest_timestamp);
  const Offset end = listed.at(partition_).get();
  co_await check_continuity(end, listed.at(partition_).epoch);
  const auto connection = co_await connect_to_leader();
  if (connection != checked_on_.lock()) co_await check_last_batch();
  checked_on_ = connection;

  const client::FetchOptions options{.topic_id = topic_id_};
  while (read_up_to_ < end) {
    const Offset asked = read_up_to_;
    const auto fetched = co_await client::fetch_once(*target_, partition_, asked,
                                                     protocol::IsolationLevel::read_uncommitted, options);
    records::BatchSplitter splitter{fetched.records.bytes};
    while (const auto batch = splitter.next()) apply(*batch);
    if (read_up_to_ == asked)
      throw client::kafka_error(ErrorCode::offset_not_available, "reading " + partition_.topic);
  }
}

// A log that an unclean election has cut may have grown again past what was read.
Task<> StateStore::check_continuity(Offset end, LeaderEpoch leader_epoch) {
  if (last_batch_epoch_.known() && leader_epoch != checked_leader_epoch_) {
    const std::map<TopicPartition, LeaderEpoch> asked{{partition_, last_batch_epoch_}};
    const auto ends = co_await client::list_epoch_ends(*target_, asked);
    if (const Offset epoch_end = ends.at(partition_).get(); epoch_end.known()) end = std::min(end, epoch_end);
    // The log is older than what was read from it, as after a restore from a backup.
    if (leader_epoch.known() && leader_epoch < last_batch_epoch_) end = Offset{0};
  }
  if (end < read_up_to_)
    throw client::kafka_error(ErrorCode::offset_out_of_range, "reading " + partition_.topic);
  checked_leader_epoch_ = leader_epoch;
}

Task<std::shared_ptr<client::Connection>> StateStore::connect_to_leader() {
  try {
    const BrokerId leader = co_await target_->leader_of(partition_);
    co_return co_await target_->broker(leader);
  } catch (const Error&) {
    target_->forget_leaders(partition_.topic);
    throw;
  }
}

// A restored log can have the same leader epoch again. The cleaner never makes a batch newer.
Task<> StateStore::check_last_batch() {
  if (last_batch_time_ == no_timestamp) co_return;
  const client::FetchOptions options{.bytes = 1, .topic_id = topic_id_};
  const auto fetched = co_await client::fetch_once(*target_, partition_, read_up_to_ - 1,
                                                   protocol::IsolationLevel::read_uncommitted, options);
  const std::optional<records::Batch> batch = records::BatchSplitter{fetched.records.bytes}.next();
  if (batch && batch->header().base_offset < read_up_to_ && batch->header().max_timestamp > last_batch_time_)
    throw client::kafka_error(ErrorCode::offset_out_of_range, "reading " + partition_.topic);
}

// In a log that was cut short, what is written next would tell of copies and claims that are gone.
Task<> StateStore::follow_after_reconnecting() {
  while (true) {
    const auto connection = co_await connect_to_leader();
    if (connection == checked_on_.lock() && loss_.empty()) co_return;
    co_await follow();
  }
}

void StateStore::apply(const records::Batch& batch) {
  const Offset base = batch.header().base_offset;
  if (!batch.crc_matches()) {
    state_.note_damage(base);
    read_up_to_ = std::max(read_up_to_, base) + 1;  // Its own count of offsets may be the damage.
    last_batch_time_ = no_timestamp;
    return;
  }
  try {
    for (const records::Batch& committed : commit_order_.take(batch)) {
      records::RecordReader reader{committed};
      while (const records::Record* record = reader.next()) state_.apply(*record);
    }
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::malformed))
      throw Error("cannot read {} on {}: {}", partition_.topic, target_->alias(), failure.what());
    state_.note_damage(base);
  }
  read_up_to_ = batch.header().end_offset();
  last_batch_epoch_ = batch.header().leader_epoch;
  last_batch_time_ = batch.header().max_timestamp;
}

void StateStore::stamp(std::vector<client::Message>& messages) {
  if (messages.empty()) return;
  last_write_ = std::max(wall_now(), last_write_ + Duration{1});
  const std::string header = WriteVersion{read_to(), last_write_}.encode();
  for (client::Message& message : messages) message.headers = {{WriteVersion::header, header}};
}

std::vector<client::Message> StateStore::take_link_progress() {
  std::vector<client::Message> messages = journal_.take_link_progress();
  stamp(messages);
  return messages;
}

Task<> StateStore::store_as_read(std::vector<client::Message> messages) {
  stamp(messages);
  co_await follow_after_reconnecting();
  co_await client::append(*target_, partition_, messages);
}

Task<> StateStore::write(std::vector<client::Message> (Journal::*take)()) {
  const auto lock = co_await writing_.lock();
  // What failed is repeated first, so that an outage gathers changes in the journal and not in a queue.
  co_await append_unconfirmed();
  unconfirmed_ = (journal_.*take)();
  stamp(unconfirmed_);
  co_await append_unconfirmed();
}

Task<> StateStore::append_unconfirmed() {
  try {
    if (is_loaded_ && !unconfirmed_.empty()) co_await follow_after_reconnecting();
    co_await client::append(*target_, partition_, unconfirmed_);
  } catch (const Error& failure) {
    write_failure_ = failure.what();
    throw;
  }
  unconfirmed_.clear();
  write_failure_.clear();
}

Task<> StateStore::rewrite_overwritten() {
  const std::set<Offset> offsets = state_.overwritten();
  if (offsets.empty()) co_return;
  std::vector<client::Message> messages;
  const std::function<bool(const records::Record&)> visit = [&](const records::Record& record) {
    if (!offsets.contains(record.offset)) return true;
    messages.push_back({std::string{record.key.value_or("")},
                        std::optional<std::string>{record.value},
                        {{WriteVersion::header, WriteVersion::of(record).encode()}}});
    return true;
  };
  client::PartitionReader reader{*target_,
                                 partition_,
                                 *offsets.begin(),
                                 *offsets.rbegin() + 1,
                                 {.isolation = protocol::IsolationLevel::read_uncommitted}};
  co_await reader.visit_records(visit);
  // The cleaner has been here first, so the late record is all that others will read.
  if (messages.size() < offsets.size()) loss_ = "has lost a record to a late write";
  co_await client::append(*target_, partition_, messages);
  co_await follow();
}

}  // namespace twinlog::mirror
