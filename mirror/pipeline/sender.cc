#include "mirror/pipeline/sender.h"

#include <algorithm>
#include <map>
#include <memory_resource>

#include "common/base/log.h"
#include "common/client/by_topic.h"
#include "common/client/partition_io.h"
#include "common/io/loop.h"
#include "mirror/pipeline/broker_errors.h"
#include "mirror/pipeline/connection_pool.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

// At most this much surrounds a batch in a request, besides its topic's name.
constexpr std::size_t partition_overhead = 20;
// The memory budget bounds the bytes in flight, and this the bookkeeping for tiny batches.
constexpr std::size_t most_in_flight = 1000;
// Enough to keep a near broker busy. Batches that wait here fill the requests with more partitions.
constexpr std::size_t most_in_flight_near = 128;
// Its number, error, offset and append time.
constexpr std::size_t min_partition_response = 4 + 2 + 8 + 8;

// A partition's name that costs no copy.
using Name = std::pair<std::string_view, std::int32_t>;

Name target_of(const BatchLinkPointer& link) {
  return {link->assignment.target.topic, link->assignment.target.partition};
}

// How many requests may be in flight, if one at `depth` has waited this long beyond the round trip. A longer
// queue at the broker gains nothing, holds up commits, and can outlast the login's session.
std::size_t timely_depth(std::size_t depth, Duration waited) {
  constexpr Duration longest_wait{500};
  constexpr std::size_t least = 5;
  return std::max(least, static_cast<std::size_t>(longest_wait * depth / std::max(waited, Duration{1})));
}

}  // namespace

Sender::Sender(PipelineContext& context, BrokerId broker, BatchLinkOwner& owner)
    : context_(&context), broker_(broker), owner_(&owner), request_bytes_(write_bytes_of(context.settings)) {}

void Sender::offer(const BatchLinkPointer& link) {
  if (!std::exchange(link->awaits_sender, true)) queue_.push_back(link);
}

void Sender::offer_held() {
  queue_.insert(queue_.begin(), held_.begin(), held_.end());
  held_.clear();
}

bool Sender::clears(BatchLink& link, Instant now) {
  if (!context_->lease.holds(now)) return false;
  std::optional<Transaction>& transaction = context_->transaction;
  if (!transaction) return true;
  if (link.has_sequence) return transaction->takes_writes();
  const auto stamp = transaction->borrow(link.assignment.target);
  if (!stamp) {
    context_->needs_committer.notify();
    return false;
  }
  link.window.continue_in_transaction(*stamp);
  link.has_sequence = true;
  return true;
}

// This connection's own responses may all have waited in a queue.
bool Sender::is_near() const { return context_->target.round_trip(broker_) < distant_round_trip; }

bool Sender::has_room() const {
  const std::size_t most = is_near() ? most_in_flight_near : most_in_flight;
  return in_flight_.size() < std::min(most, timely_depth_.value_or(most));
}

void Sender::flush() {
  if (queue_.empty()) return;
  while (connection_ && connection_->is_open() && !queue_.empty() && has_room()) send_one_request();
  work_.notify();
}

void Sender::send_one_request() {
  const Instant now = steady_now();
  // A broker stores only the last batch of a partition that is listed twice, yet reports success.
  // Two links share a partition when a transform routes two topics into one.
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::map<Name, std::pair<BatchLinkPointer, Bytes>> chosen{&arena};
  const std::optional<std::size_t> limit = owner_->request_limit().bytes(now);
  const std::size_t room = std::min(request_bytes_, limit.value_or(request_bytes_));
  std::size_t bytes = 0;
  bool is_full = false;
  for (std::size_t left = queue_.size(); left > 0 && !is_full; --left) {
    const BatchLinkPointer link = std::move(queue_.front());
    queue_.pop_front();
    const bool goes = !chosen.contains(target_of(link)) && link->window.can_send(now);
    const std::size_t overhead = partition_overhead + link->assignment.target.topic.size();
    if (goes && !chosen.empty() &&
        (link->window.is_next_suspect() || bytes + overhead + link->window.next_size() > room)) {
      queue_.push_front(link);
      break;
    }
    if (goes && !clears(*link, now)) {
      held_.push_back(link);
      continue;
    }
    link->awaits_sender = false;
    if (goes) {
      is_full = link->window.is_next_suspect();
      const records::Batch* batch = link->window.send(now, limit);
      chosen.emplace(target_of(link), std::pair{link, batch->bytes()});
      bytes += overhead + batch->header().size;
    }
    if (link->window.can_send(now)) offer(link);
  }
  if (chosen.empty()) return;

  protocol::ProduceRequest request{
      .acks = -1, .timeout_ms = static_cast<std::int32_t>(context_->settings.target.request_timeout.count())};
  if (context_->transaction) request.transactional_id = context_->transaction->producer().name;
  std::vector<BatchLinkPointer> links;
  links.reserve(chosen.size());
  for (auto& [name, choice] : chosen) {
    client::entry_for(request.topic_data, choice.first->assignment.target.topic)
        .partition_data.push_back({name.second, {std::move(choice.second)}});
    links.push_back(std::move(choice.first));
  }
  // On a long line every response counts at once, since the memory that it frees limits the rate.
  const client::CallOptions options{
      .highest = client::last_produce_in_fixed_epoch,
      .min_response_size = is_near() ? links.size() * min_partition_response : 0};
  in_flight_.push_back({connection_->send(request, options), std::move(links), bytes, in_flight_.size() + 1});
}

Task<> Sender::run() {
  while (true) {
    if (!in_flight_.empty()) {
      co_await receive_oldest();
    } else if (queue_.empty()) {
      co_await work_.wait();
    } else if (!connection_ || !connection_->is_open()) {
      co_await connect();
    }
    owner_->flush();
  }
}

Task<> Sender::connect() {
  try {
    auto opened = co_await context_->target.connect(broker_);
    if (!opened->version_of(protocol::ProduceRequest::api)) {
      throw Error("the target is older than Kafka 0.11, and takes no record batches; upgrade it");
    }
    reconnected_at_ = co_await context_->target.check_reconnected_at(broker_);
    connection_ = std::move(opened);
    owner_->connected(*this);
  } catch (const Error& failure) {
    for (const BatchLinkPointer& link : std::exchange(queue_, {})) {
      link->awaits_sender = false;
      link->window.end_now(stop_for_failure(failure));
      owner_->changed(link);
    }
  }
}

void Sender::note_disconnect() {
  std::size_t largest = 0;
  for (InFlight& request : in_flight_) largest = std::max(largest, std::exchange(request.bytes, 0));
  RequestLimit& limit = owner_->request_limit();
  const Instant now = steady_now();
  if (!limit.note_disconnect(largest, now)) return;
  log::warning(
      "{}: the target's connection ends at requests of {} bytes, so they now stay within {}; if it has a "
      "limit, state that as {}.producer.max.request.size",
      context_->settings.name(), largest, *limit.bytes(now), context_->settings.target_alias);
}

Task<> Sender::receive_oldest() {
  protocol::ProduceResponse response;
  LinkStop no_response{.cause = StopCause::transient,
                       .reason = "the target left a partition out of its response"};
  try {
    response = co_await connection_->receive(in_flight_.front().ticket);
    const InFlight& oldest = in_flight_.front();
    owner_->request_limit().note_response(oldest.bytes);
    const auto time = std::chrono::floor<Duration>(steady_now() - oldest.sent);
    timely_depth_ = timely_depth(oldest.depth, time - connection_->round_trip());
  } catch (const Error& failure) {
    note_disconnect();
    connection_->close(failure.what());
    no_response = stop_for_failure(failure);
  }
  const std::vector<BatchLinkPointer> links = std::move(in_flight_.front().links);
  in_flight_.pop_front();

  std::vector<const protocol::ProduceResponse::Partition*> results(links.size());
  for (const auto& topic : response.responses) {
    for (const auto& result : topic.partition_responses) {
      const Name name{topic.name, result.index};
      const auto link = std::ranges::lower_bound(links, name, {}, target_of);
      if (link != links.end() && target_of(*link) == name)
        results[static_cast<std::size_t>(link - links.begin())] = &result;
    }
  }
  const bool all_refused = links.size() > 1 && std::ranges::all_of(results, [](const auto* result) {
                             return result != nullptr && result->error_code != ErrorCode::none;
                           });
  for (std::size_t index = 0; index < links.size(); ++index) {
    if (results[index] != nullptr) {
      take_result(*links[index], *results[index], all_refused);
    } else {
      links[index]->window.fail_without_response(no_response);
    }
    owner_->changed(links[index]);
  }
}

void Sender::take_result(BatchLink& link, const protocol::ProduceResponse::Partition& result,
                         bool all_refused) {
  if (result.error_code == ErrorCode::none && !result.base_offset.known()) {
    link.window.fail_without_response(
        {StopCause::transient, "the target accepted a batch and gave no offset"});
    return;
  }
  if (result.error_code == ErrorCode::none) {
    const BatchStats stats = stats_of(link.window.oldest_header());
    owner_->copied(link, link.window.accepted(TargetOffset{result.base_offset.value}, steady_now()), stats);
    return;
  }
  const bool blames_codec = owner_->try_another_codec(result.error_code, link.window.oldest_header().codec);
  const bool names_record =
      !result.record_errors.empty() && result.record_errors.front().batch_index_error_message;
  link.window.refused(
      blames_codec ? ErrorCode::unsupported_compression_type : result.error_code,
      names_record ? result.record_errors.front().batch_index_error_message : result.error_message,
      all_refused);
}

}  // namespace twinlog::mirror
