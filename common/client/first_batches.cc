#include "common/client/first_batches.h"

#include "common/client/errors.h"
#include "common/client/offsets.h"
#include "common/client/partition_io.h"
#include "common/io/loop.h"

namespace twinlog::client {
namespace {

class FirstBatches {
 public:
  FirstBatches(Cluster& cluster, std::map<TopicPartition, Offset> from, BatchVisitor visit)
      : cluster_(&cluster), left_(std::move(from)), visit_(std::move(visit)) {}

  Task<std::map<TopicPartition, Error>> run() {
    const std::vector<Request> requests = co_await group_by_leader();
    const auto together = [&](std::size_t index) { return fetch_together(requests[index]); };
    co_await io::for_each_index(requests.size(), at_once, together);
    // A broker returns a batch above the limit only for a request's first partition.
    const std::vector<std::pair<TopicPartition, Offset>> rest{left_.begin(), left_.end()};
    const auto alone = [&](std::size_t index) { return fetch_alone(rest[index].first, rest[index].second); };
    co_await io::for_each_index(rest.size(), at_once, alone);
    co_return std::move(failures_);
  }

 private:
  static constexpr std::size_t at_once = 4;
  static constexpr std::size_t partitions_in_a_request = 128;
  static constexpr std::int32_t partition_bytes = 20 << 10;  // A producer's default batch fits.

  struct Request {
    BrokerId leader;
    std::vector<TopicPartition> partitions;
  };

  Task<std::vector<Request>> group_by_leader() {
    std::vector<Request> requests;
    std::map<BrokerId, std::size_t> open;
    for (const auto& [partition, offset] : std::map{left_}) {
      try {
        const BrokerId leader = co_await cluster_->leader_of(partition);
        if (!open.contains(leader) ||
            requests[open.at(leader)].partitions.size() == partitions_in_a_request) {
          open[leader] = requests.size();
          requests.push_back({leader});
        }
        requests[open.at(leader)].partitions.push_back(partition);
      } catch (const Error& failure) {
        if (!failure.is(ErrorKind::kafka)) throw;
        fail(partition, failure);
      }
    }
    co_return requests;
  }

  Task<> fetch_together(const Request& wanted) {
    protocol::FetchRequest request{
        .max_wait_ms = remote_read_wait_ms,
        .max_bytes = partition_bytes * static_cast<std::int32_t>(wanted.partitions.size())};
    for (const TopicPartition& name : wanted.partitions) {
      if (request.topics.empty() || request.topics.back().topic != name.topic)
        request.topics.push_back({name.topic});
      request.topics.back().partitions.push_back({.partition = name.partition,
                                                  .fetch_offset = left_.at(name),
                                                  .partition_max_bytes = partition_bytes});
    }
    try {
      const CallOptions by_name{.broker_wait = Duration{remote_read_wait_ms}, .highest = last_fetch_by_name};
      const auto connection = co_await cluster_->broker(wanted.leader);
      const auto response = co_await connection->call(request, by_name);
      for (const auto& topic : response.responses) {
        for (const auto& fetched : topic.partitions) take({topic.topic, fetched.partition_index}, fetched);
      }
    } catch (const Error& error) {
      for (const TopicPartition& name : wanted.partitions) fail(name, error);
    }
  }

  void take(const TopicPartition& name, const protocol::FetchResponse::Partition& fetched) {
    if (fetched.error_code == protocol::ErrorCode::topic_authorization_failed)
      return fail(name, kafka_error(fetched.error_code, "reading " + to_string(name)));
    try {
      const auto batch = records::BatchSplitter{fetched.records.bytes}.next();
      if (!batch || !left_.contains(name)) return;
      visit_(name, *batch);
      left_.erase(name);
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::malformed)) throw;
      fail(name, failure);
    }
  }

  Task<> fetch_unless_deleted(TopicPartition name, Offset from) {
    std::optional<Error> out_of_range;
    try {
      const FetchOptions one_batch{.bytes = 1};
      const auto fetched =
          co_await fetch_once(*cluster_, name, from, protocol::IsolationLevel::read_uncommitted, one_batch);
      take(name, fetched);
    } catch (const Error& failure) {
      if (failure.code() != protocol::ErrorCode::offset_out_of_range) throw;
      out_of_range = failure;
    }
    if (!out_of_range) co_return;
    const Offset start = co_await list_offset(*cluster_, name, protocol::earliest_timestamp);
    if (start <= from) fail(name, *out_of_range);
  }

  Task<> fetch_alone(TopicPartition name, Offset from) {
    try {
      co_await fetch_unless_deleted(name, from);
    } catch (const Error& error) {
      fail(name, error);
    }
  }

  void fail(const TopicPartition& name, const Error& failure) {
    if (left_.erase(name) > 0) failures_.emplace(name, failure);
  }

  Cluster* cluster_;
  std::map<TopicPartition, Offset> left_;
  BatchVisitor visit_;
  std::map<TopicPartition, Error> failures_;
};

}  // namespace

Task<std::map<TopicPartition, Error>> visit_first_batches(Cluster& cluster,
                                                          std::map<TopicPartition, Offset> from,
                                                          BatchVisitor visit) {
  FirstBatches fetches{cluster, std::move(from), std::move(visit)};
  co_return co_await fetches.run();
}

}  // namespace twinlog::client
