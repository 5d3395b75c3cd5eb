#include "console/api/message_search.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/client/offsets.h"
#include "common/client/partition_reader.h"
#include "common/io/loop.h"
#include "common/report/report.h"
#include "console/http/message.h"

namespace twinlog::console {
namespace {

constexpr std::int64_t most_offsets_searched = 200'000;  // Shared evenly by the partitions.
constexpr std::int64_t most_offsets_in_a_step = 10'000;
constexpr std::size_t partitions_at_once = 8;
constexpr Duration longest_search{10'000};
constexpr client::PartitionReader::Options small_fetches{.bytes = 1 << 20};

class MessageSearch {
 public:
  MessageSearch(client::Cluster& site, MessageQuery query)
      : site_(&site), query_(std::move(query)), found_{MessagePage{query_.keeps, query_.limit}} {}

  Task<FoundMessages> run() {
    co_await choose_partitions();
    const client::LogRanges logs = co_await client::list_ranges(*site_, partitions_);
    starts_ = logs.starts;
    ends_ = logs.ends;
    stable_ends_ = co_await client::list_offsets(*site_, partitions_, protocol::latest_timestamp,
                                                 protocol::IsolationLevel::read_committed);
    if (query_.time_ms) {
      const Timestamp time{Duration{*query_.time_ms}};
      at_time_ = co_await client::list_offsets(*site_, partitions_, time);
    }
    deadline_ = steady_now() + longest_search;
    const std::function<Task<>(std::size_t)> step = [this](std::size_t index) { return search(index); };
    co_await io::for_each_index(partitions_.size(), partitions_at_once, step);
    for (const auto& [partition, wanted] : wanted_)
      found_.has_more = found_.has_more || found_.page.spans().at(partition) != wanted;
    if (!failures_.empty()) found_.warnings.push_back("not all was read: " + report::some_of(failures_));
    if (is_held_back_) found_.warnings.emplace_back("an open transaction hides the records after these");
    co_return std::move(found_);
  }

 private:
  Task<> choose_partitions() {
    if (query_.partition) {
      partitions_.push_back({query_.topic, *query_.partition});
      co_return;
    }
    const client::TopicLayout layout = co_await site_->describe_topic(query_.topic);
    partitions_ = layout.partitions(query_.topic);
    if (partitions_.empty())
      throw Rejection(Status::not_found, fmt::format("{} shows no such topic", site_->alias()));
    if (partitions_.size() <= MessageQuery::most_partitions) co_return;
    partitions_.resize(MessageQuery::most_partitions);
    found_.warnings.push_back(
        fmt::format("only the first {} partitions are read; choose any other by itself", partitions_.size()));
  }

  // A list lacks the partitions that were added since it was made.
  static Offset entry_of(const std::vector<Offset>& offsets, std::size_t index) {
    return index < offsets.size() ? offsets[index] : Offset{0};
  }

  // Throws the failure of the partition's offsets.
  OffsetSpan wanted_span(std::size_t index) {
    const TopicPartition& name = partitions_[index];
    const Offset start = starts_.at(name).get();
    const Offset end = std::max(start, ends_.at(name).get());
    found_.logs[name.partition] = {start, end};
    Offset from = query_.offset ? Offset{*query_.offset} : entry_of(query_.after, index);
    if (query_.time_ms) from = at_time_.at(name).get().known() ? at_time_.at(name).offset : end;
    from = std::clamp(from, start, end);
    Offset to = stable_ends_.at(name).get();
    is_held_back_ = is_held_back_ || (to < end && query_.before.empty());
    if (!query_.before.empty()) to = std::min(to, entry_of(query_.before, index));
    return {from, std::max(from, to)};
  }

  Task<> search(std::size_t index) {
    const TopicPartition& name = partitions_[index];
    const Offset given = entry_of(query_.before.empty() ? query_.after : query_.before, index);
    MessagePage page = page_for(name, {given, given});
    try {
      const OffsetSpan wanted = wanted_span(index);
      if (query_.keeps == MessagePage::Keeps::newest) {
        page = co_await read_back(name, wanted);
      } else {
        page = co_await read_on(name, wanted);
      }
      wanted_[name.partition] = wanted;
    } catch (const Error& failure) {
      if (query_.partition) throw;
      failures_.emplace_back(failure.what());
    }
    found_.page.merge(std::move(page));
  }

  [[nodiscard]] MessagePage page_for(const TopicPartition& name, OffsetSpan span) const {
    return {query_.keeps, query_.limit, name.partition, span};
  }
  [[nodiscard]] std::int64_t share() const { return most_offsets_searched / std::ssize(partitions_); }

  void offer(const TopicPartition& name, const records::Record& record, MessagePage& page) {
    ++found_.searched;
    if (mentions(record, query_.text)) page.add({name.partition, record});
  }

  Task<MessagePage> read_on(const TopicPartition& name, OffsetSpan wanted) {
    MessagePage page = page_for(name, wanted);
    std::int64_t left = share();
    const std::function<bool(const records::Record&)> visit = [&](const records::Record& record) {
      offer(name, record, page);
      const bool goes_on = !page.is_full() && --left > 0 && steady_now() < deadline_;
      if (!goes_on) page.end_at(name.partition, record.offset + 1);
      return goes_on;
    };
    client::PartitionReader reader{*site_, name, wanted.from, wanted.to, small_fetches};
    if (steady_now() < deadline_) co_await reader.visit_records(visit);
    page.end_at(name.partition, reader.position());
    co_return page;
  }

  // In growing steps, since markers, aborted transactions, compaction and the search leave offsets without a
  // message.
  Task<MessagePage> read_back(const TopicPartition& name, OffsetSpan wanted) {
    const Offset lowest = std::max(wanted.from, wanted.to - share());
    MessagePage page = page_for(name, {wanted.to, wanted.to});
    for (Offset to = wanted.to; to > lowest && !page.is_full() && steady_now() < deadline_;) {
      const std::int64_t size =
          std::clamp(wanted.to - to, static_cast<std::int64_t>(query_.limit), most_offsets_in_a_step);
      const OffsetSpan span{std::max(lowest, to - size), to};
      MessagePage earlier = page_for(name, span);
      const std::function<bool(const records::Record&)> visit = [&](const records::Record& record) {
        offer(name, record, earlier);
        return true;
      };
      client::PartitionReader reader{*site_, name, span.from, span.to, small_fetches};
      co_await reader.visit_records(visit);
      page.merge(std::move(earlier));
      to = span.from;
    }
    co_return page;
  }

  client::Cluster* site_;
  MessageQuery query_;
  FoundMessages found_;
  std::vector<TopicPartition> partitions_;
  client::ListedOffsets starts_;
  client::ListedOffsets ends_;
  client::ListedOffsets stable_ends_;
  client::ListedOffsets at_time_;
  std::map<std::int32_t, OffsetSpan> wanted_;  // Of the partitions that were read.
  std::vector<std::string> failures_;
  bool is_held_back_ = false;
  Instant deadline_;
};

}  // namespace

Task<FoundMessages> find_messages(client::Cluster& site, MessageQuery query) {
  MessageSearch search{site, std::move(query)};
  co_return co_await search.run();
}

}  // namespace twinlog::console
