#include "mirror/pipeline/fetcher.h"

#include <algorithm>

#include "common/client/partition_io.h"
#include "common/io/loop.h"
#include "mirror/pipeline/broker_errors.h"
#include "mirror/pipeline/connection_pool.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

// A link that is held back cannot join a poll that is under way, so the poll must end soon.
constexpr Duration short_poll{10};
constexpr std::size_t least_partition_bytes = std::size_t{1} << 20;
constexpr std::size_t least_fetch_bytes = std::size_t{256} << 10;
// Responses without records need not wait for memory, unless they name very many partitions.
constexpr std::size_t unbudgeted_bytes = std::size_t{4} << 10;

}  // namespace

Fetcher::Fetcher(Shared& shared, BrokerId broker, std::string rack)
    : shared_(&shared),
      broker_(broker),
      rack_(std::move(rack)),
      memory_(shared.context->budget.open_account(MemoryBudget::Use::response,
                                                  shared.context->source.round_trip(broker))),
      most_bytes_(shared.tuning.max_bytes) {}

void Fetcher::add(const BatchLinkPointer& link) {
  link->in_fetch = false;
  link->session_offset = {};
  link->source = {};
  fetch_order_.add(link);
  session_.start_over();
  wake();
}

void Fetcher::remove(const BatchLink& link) {
  fetch_order_.remove(link.assignment.source);
  session_.start_over();
  wake();
}

bool Fetcher::any_has_room() const {
  const auto has_room = [this](const BatchLinkPointer& link) { return shared_->owner->has_room(*link); };
  return std::ranges::any_of(fetch_order_.topics(),
                             [&](const auto& topic) { return std::ranges::any_of(topic, has_room); });
}

Task<> Fetcher::run() {
  constexpr Duration longest_pause{
      1000};  // The rate may be raised meanwhile, or a stalled broker's memory freed.
  while (true) {
    shared_->context->budget.review(steady_now());
    if (!any_has_room()) {
      if (fetch_order_.size() == 0) set_busy(false);
      const Instant until = fetch_order_.size() == 0 ? Instant::max() : steady_now() + longest_pause;
      co_await wanted_.wait_until(until);
      continue;
    }
    try {
      if (!connection_ || !connection_->is_open()) {
        connection_ = co_await shared_->context->source.connect(broker_);
        session_.start_over();
      } else if (const Instant due = shared_->context->throttle.due(); due > steady_now()) {
        co_await wanted_.wait_until(std::min(due, steady_now() + longest_pause));
      } else {
        co_await fetch();
      }
    } catch (const Error& failure) {
      if (connection_) connection_->close(failure.what());
      connection_.reset();
      // A copy, since the links are removed.
      for (const FetchOrder::Topic& topic : std::list{fetch_order_.topics()}) {
        for (const BatchLinkPointer& link : topic) give_up(link, stop_for_failure(failure));
      }
      shared_->owner->flush();
    }
  }
}

Task<> Fetcher::fetch() {
  const Instant began = steady_now();
  const Ticket first = ask();
  const std::optional<SourceOffset> guess = guess_ahead();
  if (!guess) {
    co_await receive(first, false);
    last_took_ = steady_now() - began;
    co_return;
  }
  const BatchLinkPointer link = backlog_->link;
  protocol::ConsumerFetchRequest request = empty_request();
  name_in(request, *link, *guess);
  const Ticket second = send(request);

  co_await receive(first, false);
  last_took_ = steady_now() - began;
  // The two responses overlap, or else the second is useless.
  if (holds(link)) link->in_fetch = *guess <= link->fetch_offset;
  co_await receive(second, true);
}

std::optional<SourceOffset> Fetcher::guess_ahead() const {
  // A line that is full already would carry the overlap for nothing.
  constexpr int round_trips_of_a_full_line = 4;
  const Duration round_trip = connection_->round_trip();
  if (!backlog_ || !backlog_->link->in_fetch || !holds(backlog_->link) || round_trip < distant_round_trip ||
      last_took_ > round_trip * round_trips_of_a_full_line || shared_->context->settings.throttle > 0) {
    return std::nullopt;
  }
  const SourceOffset from = backlog_->link->fetch_offset;
  if (from + backlog_->stride >= backlog_->end) return std::nullopt;
  return from + (backlog_->stride - (backlog_->stride / 10));
}

protocol::ConsumerFetchRequest Fetcher::empty_request() const {
  const PipelineContext& context = *shared_->context;
  const std::size_t sharers = shared_->busy + (is_busy_ ? 0 : 1);
  const std::size_t bytes = std::min({std::max(context.budget.available() / 2 / sharers, least_fetch_bytes),
                                      context.throttle.portion() / sharers, most_bytes_});
  return {{.max_wait_ms = client::remote_read_wait_ms,
           .max_bytes = std::max(static_cast<std::int32_t>(bytes), 1),
           .isolation_level = isolation_of(context.settings),
           .rack_id = rack_}};
}

void Fetcher::name_in(protocol::FetchRequest& request, const BatchLink& link, SourceOffset from) {
  const LinkAssignment& assignment = link.assignment;
  if (request.topics.empty() || request.topics.back().topic != assignment.source.topic) {
    request.topics.push_back({assignment.source.topic, assignment.source_topic_id});
    topic_names_.try_emplace(assignment.source_topic_id, assignment.source.topic);
  }
  const std::size_t share =
      std::max(least_partition_bytes, static_cast<std::size_t>(request.max_bytes) / fetch_order_.size());
  // With the epoch, an election ends the link even if it leaves the same broker leading a shorter log.
  request.topics.back().partitions.push_back(
      {.partition = assignment.source.partition,
       .current_leader_epoch = assignment.source_epoch,
       .fetch_offset = on_wire(from),
       .partition_max_bytes = shared_->tuning.partition_bytes.value_or(static_cast<std::int32_t>(share))});
}

Fetcher::Ticket Fetcher::ask() {
  protocol::ConsumerFetchRequest request = empty_request();
  // A throttle is shared among topics by the order of each request.
  session_.begin(
      request, fetch_order_.size() >= FetchSession::least_links && shared_->context->settings.throttle == 0);
  if (session_.is_full()) {
    topic_names_.clear();
    highest_version_ = protocol::never;
  }
  if (session_.is_full() || !is_quiet_) is_quiet_ = name_links(request);
  const Duration poll = is_quiet_ ? shared_->tuning.max_wait : std::min(shared_->tuning.max_wait, short_poll);
  request.max_wait_ms = static_cast<std::int32_t>(std::max(poll, slow_read_wait_).count());
  if (slow_read_wait_ > Duration{0}) {
    is_quiet_ = false;
  } else {
    request.min_bytes = shared_->tuning.min_bytes;
  }
  return send(request);
}

// A response that has to wait stays in the sockets, so no memory is set aside for a poll that may be idle.
Fetcher::Ticket Fetcher::send(const protocol::ConsumerFetchRequest& request) {
  const auto admission = std::make_shared<Admission>();
  const auto call = connection_->send(request, {Duration{request.max_wait_ms}, highest_version_});
  client::Connection::read_when_admitted(
      call, [&budget = shared_->context->budget, account = memory_, admission](std::size_t bytes) {
        return admit(budget, account, admission, bytes);
      });
  return {call, admission, static_cast<std::size_t>(request.max_bytes)};
}

Task<> Fetcher::admit(MemoryBudget& budget, MemoryBudget::AccountPointer account,
                      std::shared_ptr<Admission> admission, std::size_t bytes) {
  admission->bytes = bytes;
  if (bytes > unbudgeted_bytes) admission->share = co_await budget.admit_response(account, bytes);
}

bool Fetcher::name_links(protocol::FetchRequest& request) {
  const Instant now = steady_now();
  bool takes_all = true;
  slow_read_wait_ = Duration{0};
  for (const FetchOrder::Topic& topic : fetch_order_.topics()) {
    if (!topic.front()->assignment.source_topic_id.known()) highest_version_ = client::last_fetch_by_name;
    for (const BatchLinkPointer& link : topic) {
      link->in_fetch = shared_->owner->has_room(*link);
      if (!link->in_fetch) {
        session_.leave_out(*link, request);
        takes_all = false;
        continue;
      }
      if (session_.include(*link)) name_in(request, *link, link->fetch_offset);
      slow_read_wait_ = std::max(slow_read_wait_, link->source.wanted_wait(link->fetch_offset, now));
    }
  }
  return takes_all;
}

Task<> Fetcher::receive(Ticket ticket, bool is_guess) {
  constexpr Duration pause_when_withheld{50};
  const protocol::FetchResponse response = co_await connection_->receive(ticket.call);
  const bool is_valid = is_guess || session_.take_response(response);
  if (is_valid) client::throw_if_error(response.error_code, "fetching from the source");
  const std::size_t bytes = ticket.admission->bytes;
  std::vector<FetchedPart> parts = parts_of(response, is_guess);
  if (!parts.empty()) is_quiet_ = false;
  const bool had_room = is_valid && !is_guess && (parts.empty() || bytes < ticket.max_bytes / 2);
  if (had_room && may_be_behind_) find_withheld(parts);
  // Such a request does not wait for records, so a broker that keeps giving none must not be asked without a
  // pause.
  const bool is_in_vain = !is_guess && parts.empty() && slow_read_wait_ > Duration{0};
  const bool is_idling = std::exchange(was_in_vain_, is_in_vain) && is_in_vain;

  MemoryBudget::Share reserved = co_await forward_parts(parts, bytes, shared_->context->budget);
  take(parts, bytes, is_guess);
  parts.clear();
  reserved.reset();
  ticket.admission->share.reset();
  shared_->owner->flush();
  if (is_idling) co_await io::sleep_for(pause_when_withheld);
}

std::vector<FetchedPart> Fetcher::parts_of(const protocol::FetchResponse& response, bool is_guess) {
  const protocol::IsolationLevel isolation = isolation_of(shared_->context->settings);
  std::vector<FetchedPart> parts;
  for (const auto& topic : response.responses) {
    TopicPartition name{topic.topic.empty() ? topic_names_[topic.topic_id] : topic.topic};
    for (const auto& partition : topic.partitions) {
      name.partition = partition.partition_index;
      const BatchLinkPointer link = fetch_order_.find(name);
      if (!link || !link->in_fetch || link->window.is_ending()) continue;
      if (partition.error_code != ErrorCode::none) {
        if (!is_guess) give_up(link, stop_for_read(partition.error_code, link->fetch_offset));
        continue;
      }
      link->source.note_ends(SourceOffset{partition.high_watermark.value},
                             SourceOffset{client::readable_end(partition, isolation).value});
      may_be_behind_ = may_be_behind_ || link->fetch_offset < link->source.readable_end();
      const BrokerId replica = partition.preferred_read_replica;
      if (records::begins_with_whole_entry(partition.records.bytes.view())) {
        link->in_fetch = false;
        parts.push_back({link, &partition, link->fetch_offset});
      } else if (replica.known() && replica != broker_ && broker_ == link->assignment.source_leader) {
        shared_->chooser->read_from_replica(link, replica);
      }
    }
  }
  return parts;
}

void Fetcher::find_withheld(const std::vector<FetchedPart>& parts) {
  BatchLinkPointer first;
  bool follows_records = false;
  may_be_behind_ = false;
  for (const FetchOrder::Topic& topic : fetch_order_.topics()) {
    for (const BatchLinkPointer& link : topic) {
      if (link->fetch_offset >= link->source.readable_end()) continue;
      may_be_behind_ = true;
      follows_records = follows_records || (!parts.empty() && link == parts.front().link);
      if (!link->in_fetch || link->window.is_ending()) continue;
      if (!first && !follows_records) first = link;
    }
  }
  if (!first) return;
  if (first->source.note_withheld(steady_now())) {
    const std::string cause =
        client::explain_empty_fetch(on_wire(first->fetch_offset), on_wire(first->source.readable_end()));
    give_up(first, {StopCause::blocked, "on the source, " + cause, first->fetch_offset});
  } else {
    // While it is first, no other partition is read from tiered storage.
    fetch_order_.served({first->assignment.source});
    session_.start_over();
  }
}

void Fetcher::take(std::vector<FetchedPart>& parts, std::size_t response_bytes, bool is_guess) {
  const Instant now = steady_now();
  MemoryBudget& budget = shared_->context->budget;
  budget.review(now);
  // What was read for a broker that has stalled since is read again later.
  std::erase_if(parts, [this](const FetchedPart& part) {
    const BatchLink& link = *part.link;
    return !holds(part.link) || link.window.is_ending() || link.fetch_offset != part.from ||
           link.target->memory->is_stalled;
  });
  std::vector<TopicPartition> served;
  std::vector<Backlog> behind;
  std::size_t fetched_bytes = 0;
  std::size_t used_bytes = 0;
  bool is_cut_short = false;
  for (const FetchedPart& part : parts) {
    const SourceOffset next = part.forwarded.next;
    if (next > part.from) {
      served.push_back(part.link->assignment.source);
      part.link->source.note_records();
      fetched_bytes += part.fetched->records.bytes.size();
      used_bytes += part.forwarded.bytes_read;
    }
    const SourceOffset end = part.link->source.readable_end();
    if (next < end) behind.push_back({part.link, next - part.from, end});
    is_cut_short = is_cut_short || part.forwarded.is_cut_short;
  }
  fetch_order_.served(served);
  shared_->context->throttle.charge(fetched_bytes, now);
  most_bytes_ =
      std::min(is_cut_short ? std::max(used_bytes, unbudgeted_bytes) : most_bytes_ + (most_bytes_ / 4),
               shared_->tuning.max_bytes);
  if (!is_guess) {
    set_busy(!served.empty());
    backlog_ = behind.size() == 1 ? std::optional{behind.front()} : std::nullopt;
  }
  charge_parts(parts, response_bytes, budget, now);
  for (FetchedPart& part : parts) shared_->owner->read(part.link, std::move(part.forwarded), part.memory);
}

void Fetcher::set_busy(bool busy) {
  shared_->busy = shared_->busy + (busy ? 1 : 0) - (std::exchange(is_busy_, busy) ? 1 : 0);
  if (!busy) backlog_.reset();
}

void Fetcher::give_up(const BatchLinkPointer& link, const LinkStop& stop) {
  if (broker_ != link->assignment.source_leader) {
    shared_->chooser->read_from_leader(link, stop.reason);
    return;
  }
  is_quiet_ = false;
  link->window.end_after_queued(stop);
  shared_->owner->changed(link);
}

}  // namespace twinlog::mirror
