#include "mirror/ops/drill/load.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/client/topics.h"
#include "common/config/values.h"
#include "mirror/ops/drill/waiting.h"

namespace twinlog::mirror {

LoadReader::LoadReader(client::SiteSettings site, std::vector<std::string> topics, std::string group,
                       Visit visit)
    : site_(std::move(site)), topics_(std::move(topics)), group_(std::move(group)), visit_(std::move(visit)) {
  if (group_.empty()) committed_offsets_.emplace();
}

Task<> LoadReader::poll() {
  if (!committed_offsets_) committed_offsets_ = co_await client::fetch_committed_offsets(site_, group_);
  client::CommittedOffsets& committed_offsets = *committed_offsets_;
  std::vector<TopicPartition> partitions;
  for (const auto& [topic, layout] : co_await site_.describe(topics_)) {
    for (const TopicPartition& each : layout.partitions(topic)) partitions.push_back(each);
  }
  const client::ListedOffsets ends = co_await client::list_offsets(
      site_, partitions, protocol::latest_timestamp, protocol::IsolationLevel::read_committed);
  for (const auto& entry : ends) {
    const TopicPartition& partition = entry.first;
    Offset& committed_offset =
        committed_offsets.try_emplace(partition, client::CommittedOffset{Offset{0}}).first->second.offset;
    client::PartitionReader reader{site_, partition, committed_offset, entry.second.get(), {}};
    const std::function<bool(const records::Record&)> take = [&](const records::Record& record) {
      committed_offset = record.offset + 1;
      has_uncommitted_ = !group_.empty();
      if (const auto id = properties::parse_integer(record.key.value_or("")))
        visit_(partition.topic, static_cast<Accounts::RecordId>(*id));
      return true;
    };
    co_await reader.visit_records(take);
  }
  if (!has_uncommitted_) co_return;
  const auto refused = co_await client::commit_offsets(site_, group_, committed_offsets);
  has_uncommitted_ = !refused.empty();
}

Applications::Applications(const LoadPlan& plan, const client::SiteSettings& site,
                           const std::vector<std::string>& read, Accounts& accounts)
    : plan_(&plan), accounts_(&accounts), site_(site) {
  for (const std::string& group : plan.groups) {
    readers_.emplace_back(site, read, group, [this, &group](const std::string&, Accounts::RecordId id) {
      accounts_->read(id, group);
      note_sign_of_life(group);
    });
  }
}

void Applications::start() {
  tasks_.spawn(repeat([this] { return write(); }));
  for (LoadReader& reader : readers_) tasks_.spawn(repeat([&reader] { return reader.poll(); }));
}

void Applications::watch_again() {
  alive_.clear();
  working_since_.reset();
}

void Applications::note_sign_of_life(const std::string& of) {
  const Instant now = steady_now();
  Instant& last = last_alive_.try_emplace(of, now).first->second;
  longest_pause_ = std::max(longest_pause_, std::chrono::ceil<Duration>(now - std::exchange(last, now)));
  if (working_since_) return;
  alive_.insert(of);
  if (alive_.size() > plan_->groups.size()) working_since_ = now;
}

Task<> Applications::repeat(std::function<Task<>()> step) {
  while (!is_stopping_) {
    try {
      co_await step();
    } catch (const Error& failure) {
      log::debug("drill: {}", failure.what());
    }
    co_await io::sleep_for(drill_tick);
  }
}

Task<> Applications::stop() {
  is_stopping_ = true;
  return tasks_.join();
}

// A write that fails is not repeated, so the load itself never stores a record twice.
Task<> Applications::write() {
  constexpr Duration longest_burst{500};
  if (!writes_) co_return;
  if (!has_topics_) {
    std::vector<client::NewTopic> topics;
    for (const std::string& topic : plan_->topics)
      topics.push_back({topic, static_cast<std::int32_t>(plan_->partitions)});
    co_await client::create_topics(site_, topics);
    has_topics_ = true;
  }
  const Instant now = steady_now();
  const auto gap = std::chrono::nanoseconds{std::chrono::seconds{1}} / plan_->rate;
  const Accounts::RecordId first = accounts_->end();
  std::vector<client::Message> messages;
  for (written_until_ = std::max(written_until_, now - longest_burst); written_until_ <= now;
       written_until_ += gap) {
    messages.push_back(
        {std::to_string(accounts_->add()), std::string(static_cast<std::size_t>(plan_->record_bytes), 'x')});
  }
  if (messages.empty()) co_return;
  const std::size_t turn = turn_++;
  const TopicPartition partition{
      plan_->topics[turn % plan_->topics.size()],
      static_cast<std::int32_t>(static_cast<std::int64_t>(turn / plan_->topics.size()) % plan_->partitions)};
  co_await client::append(site_, partition, messages);
  for (Accounts::RecordId id = first; id < first + messages.size(); ++id)
    accounts_->acknowledged(id, steady_now());
  note_sign_of_life("");
}

}  // namespace twinlog::mirror
