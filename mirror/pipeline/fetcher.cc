#include "mirror/pipeline/fetcher.h"

#include <algorithm>

#include "common/client/partition_io.h"
#include "common/io/loop.h"
#include "mirror/pipeline/broker_errors.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

// A link that is held back cannot join a poll that is under way, so the poll must end soon.
constexpr Duration short_poll{10};
constexpr std::size_t least_partition_bytes = std::size_t{1} << 20;
constexpr std::size_t least_fetch_bytes = std::size_t{256} << 10;
// Responses without records need not wait for memory, unless they name very many partitions.
constexpr std::size_t unbudgeted_bytes = std::size_t{4} << 10;

// A fetch costs the broker time for each partition of its session, whether that has records or not. So
// fetches for many links that have caught up keep a distance, and each brings more.
Instant::duration least_fetch_interval(std::size_t links) {
  constexpr std::chrono::microseconds for_a_link{25};
  constexpr Duration longest{50};
  if (links < FetchSession::least_links) return {};
  return std::min<Instant::duration>(for_a_link * links, longest);
}

}  // namespace

Fetcher::Fetcher(Shared& shared, BrokerId broker, std::string rack)
    : shared_(&shared),
      broker_(broker),
      rack_(std::move(rack)),
      memory_(shared.context->budget.open_account(MemoryBudget::Use::response,
                                                  shared.context->source.round_trip(broker))),
      distant_size_(distant_fetch_bytes, shared.tuning.max_bytes),
      most_bytes_(shared.tuning.max_bytes) {}

void Fetcher::add(const BatchLinkPointer& link) {
  link->fetcher = this;
  link->in_fetch = false;
  link->session_offset = {};
  link->source = {};
  fetch_order_.add(link);
  session_.start_over();
  wake();
}

void Fetcher::remove(BatchLink& link) {
  link.fetcher = nullptr;
  fetch_order_.remove(link.assignment.source);
  for (const BatchLinkPointer& changed : std::exchange(changed_, {})) changed->has_changed = false;
  session_.start_over();
  wake();
}

bool Fetcher::any_is_to_read() const {
  const auto is_wanted = [this](const BatchLinkPointer& link) { return is_to_read(*link); };
  return std::ranges::any_of(fetch_order_.topics(),
                             [&](const auto& topic) { return std::ranges::any_of(topic, is_wanted); });
}

Task<> Fetcher::run() {
  constexpr Duration longest_pause{
      1000};                          // The rate may be raised meanwhile, or a stalled broker's memory freed.
  for (bool has_fetched = false;;) {  // For the present links, on the present connection.
    shared_->context->budget.review(steady_now());
    if (!any_is_to_read()) {
      if (fetch_order_.size() == 0) {
        set_busy(false);
        has_fetched = false;
      }
      const Instant until = fetch_order_.size() == 0 ? Instant::max() : steady_now() + longest_pause;
      co_await wanted_.wait_until(until);
      continue;
    }
    try {
      if (!connection_ || !connection_->is_open()) {
        // The broker may have restarted with another log, which a link checks when it starts.
        if (std::exchange(has_fetched, false))
          throw Error(ErrorKind::connection, "the source closed the connection between two fetches");
        connection_ = co_await shared_->context->source.connect(broker_);
        reconnected_at_ = co_await shared_->context->source.check_reconnected_at(broker_);
        connected_ = next_measurement_ = steady_now();
        session_.start_over();
      } else if (const Instant due = shared_->context->throttle.due(); due > steady_now()) {
        co_await wanted_.wait_until(std::min(due, steady_now() + longest_pause));
      } else if (next_fetch_ > steady_now()) {
        co_await io::sleep_for(std::chrono::ceil<Duration>(next_fetch_ - steady_now()));
      } else {
        co_await receive(ask());
        has_fetched = true;
      }
    } catch (const Error& failure) {
      if (connection_) connection_->close(failure.what());
      connection_.reset();
      has_fetched = false;
      // A copy, since the links are removed.
      for (const FetchOrder::Topic& topic : std::list{fetch_order_.topics()}) {
        for (const BatchLinkPointer& link : topic) give_up(link, stop_for_failure(failure));
      }
      shared_->owner->flush();
    }
  }
}

protocol::ConsumerFetchRequest Fetcher::empty_request() const {
  const PipelineContext& context = *shared_->context;
  const std::size_t sharers = shared_->busy + (is_busy_ ? 0 : 1);
  const std::size_t bytes = std::min({std::max(context.budget.available() / 2 / sharers, least_fetch_bytes),
                                      context.throttle.portion() / sharers, most_bytes_,
                                      is_distant() ? distant_size_.bytes() : most_bytes_});
  return {{.max_wait_ms = client::remote_read_wait_ms,
           .max_bytes = std::max(static_cast<std::int32_t>(bytes), 1),
           .isolation_level = isolation_of(context.settings),
           .rack_id = rack_}};
}

void Fetcher::name_in(protocol::FetchRequest& request, const BatchLink& link) {
  const LinkAssignment& assignment = link.assignment;
  topic_names_.try_emplace(assignment.source_topic_id, assignment.source.topic);
  const std::size_t share =
      std::max(least_partition_bytes, static_cast<std::size_t>(request.max_bytes) / fetch_order_.size());
  add_partition(request, assignment, link.fetch_offset,
                shared_->tuning.partition_bytes.value_or(static_cast<std::int32_t>(share)));
}

// A busy moment makes a near broker look distant, and fetches that wait or are large never correct that. The
// fetch follows at once, so this costs no round trip. The pauses double, up to the longest.
void Fetcher::measure_round_trip() {
  constexpr Duration longest_pause{60'000};
  const Instant now = steady_now();
  if (!is_distant() || now < next_measurement_) return;
  next_measurement_ = now + std::min<Instant::duration>(now - connected_, longest_pause);
  connection_->send(protocol::ApiVersionsRequest{}, {.highest = 0});
}

Fetcher::Ticket Fetcher::ask() {
  measure_round_trip();
  protocol::ConsumerFetchRequest request = empty_request();
  // A throttle is shared among topics by the order of each request.
  session_.begin(
      request, fetch_order_.size() >= FetchSession::least_links && shared_->context->settings.throttle == 0);
  if (session_.is_full()) {
    topic_names_.clear();
    highest_version_ = protocol::never;
  }
  if (session_.is_full() || !is_quiet_ || !name_changed_links(request)) is_quiet_ = name_links(request);
  for (const BatchLinkPointer& link : std::exchange(changed_, {})) link->has_changed = false;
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
      link->in_fetch = is_to_read(*link);
      if (!link->in_fetch) {
        session_.leave_out(*link, request);
        takes_all = false;
        continue;
      }
      if (session_.include(*link)) name_in(request, *link);
      slow_read_wait_ = std::max(slow_read_wait_, link->source.wanted_wait(link->fetch_offset, now));
    }
  }
  return takes_all;
}

bool Fetcher::name_changed_links(protocol::FetchRequest& request) {
  const Instant now = steady_now();
  const auto is_plain = [&](const BatchLinkPointer& link) {
    return is_to_read(*link) && link->source.wanted_wait(link->fetch_offset, now) == Duration{0};
  };
  if (!std::ranges::all_of(changed_, is_plain)) return false;
  std::ranges::sort(changed_, {},
                    [](const BatchLinkPointer& link) -> const auto& { return link->assignment.source; });
  for (const BatchLinkPointer& link : changed_) {
    link->in_fetch = true;
    if (session_.include(*link)) name_in(request, *link);
  }
  return true;
}

Task<> Fetcher::receive(Ticket ticket) {
  constexpr Duration pause_when_withheld{50};
  const protocol::FetchResponse response = co_await connection_->receive(ticket.call);
  const bool is_valid = session_.take_response(response);
  if (is_valid) client::throw_if_error(response.error_code, "fetching from the source");
  const std::size_t bytes = ticket.admission->bytes;
  Received received = sort_out(response);
  std::vector<FetchedPart>& parts = received.parts;
  const bool had_room = is_valid && (parts.empty() || bytes < ticket.max_bytes / 2);
  bool others_are_behind = may_be_behind_ || received.lacks_records;
  if (had_room && others_are_behind) others_are_behind = find_withheld(parts);
  distant_size_.note_response(bytes, steady_now() - ticket.sent, connection_->round_trip());
  // Such a request does not wait for records, so a broker that keeps giving none must not be asked without a
  // pause.
  const bool is_in_vain = parts.empty() && slow_read_wait_ > Duration{0};
  const bool is_idling = std::exchange(was_in_vain_, is_in_vain) && is_in_vain;

  MemoryBudget::Share reserved = co_await forward_parts(parts, bytes, shared_->context->budget);
  const std::size_t read = parts.size();
  take(parts, bytes);
  const auto has_caught_up = [](const FetchedPart& part) {
    return part.link->fetch_offset >= part.link->source.readable_end();
  };
  const bool have_caught_up = parts.size() == read && std::ranges::all_of(parts, has_caught_up);
  may_be_behind_ = others_are_behind || !have_caught_up;
  if (had_room && !parts.empty() && have_caught_up)
    next_fetch_ = ticket.sent + least_fetch_interval(fetch_order_.size());
  parts.clear();
  reserved.reset();
  ticket.admission->share.reset();
  shared_->owner->flush();
  if (is_idling) co_await io::sleep_for(pause_when_withheld);
}

Fetcher::Received Fetcher::sort_out(const protocol::FetchResponse& response) {
  const protocol::IsolationLevel isolation = isolation_of(shared_->context->settings);
  Received received;
  for (const auto& topic : response.responses) {
    TopicPartition name{topic.topic.empty() ? topic_names_[topic.topic_id] : topic.topic};
    for (const auto& partition : topic.partitions) {
      name.partition = partition.partition_index;
      const BatchLinkPointer link = fetch_order_.find(name);
      if (!link || !link->in_fetch || link->window.is_ending()) continue;
      if (partition.error_code != ErrorCode::none) {
        give_up(link, stop_for_read(partition.error_code, link->fetch_offset));
        continue;
      }
      if (broker_ == link->assignment.source_leader && reconnected_at_ > link->assignment.source_listed) {
        give_up(link, {StopCause::transient, "the source closed a connection while the link started"});
        continue;
      }
      link->source.note_ends(SourceOffset{partition.high_watermark.value},
                             SourceOffset{client::readable_end(partition, isolation).value});
      const BrokerId replica = partition.preferred_read_replica;
      if (records::begins_with_whole_entry(partition.records.bytes.view())) {
        link->in_fetch = false;
        note_change(link);
        received.parts.push_back({link, &partition, link->fetch_offset});
        continue;
      }
      if (link->fetch_offset < link->source.readable_end()) received.lacks_records = true;
      if (replica.known() && replica != broker_ && broker_ == link->assignment.source_leader)
        shared_->router->read_from_replica(link, replica);
    }
  }
  return received;
}

bool Fetcher::find_withheld(const std::vector<FetchedPart>& parts) {
  BatchLinkPointer first;
  bool follows_records = false;
  std::ptrdiff_t behind = 0;
  for (const FetchOrder::Topic& topic : fetch_order_.topics()) {
    for (const BatchLinkPointer& link : topic) {
      if (link->fetch_offset >= link->source.readable_end()) continue;
      ++behind;
      follows_records = follows_records || (!parts.empty() && link == parts.front().link);
      if (!link->in_fetch || link->window.is_ending()) continue;
      if (!first && !follows_records) first = link;
    }
  }
  // Those that got records are judged once these are taken.
  behind -= std::ranges::count_if(
      parts, [](const FetchedPart& part) { return part.from < part.link->source.readable_end(); });
  if (!first) return behind > 0;
  if (first->source.note_withheld(steady_now())) {
    const std::string cause =
        client::explain_empty_fetch(on_wire(first->fetch_offset), on_wire(first->source.readable_end()));
    give_up(first, {StopCause::blocked, "on the source, " + cause, first->fetch_offset});
  } else {
    // While it is first, no other partition is read from tiered storage.
    fetch_order_.served({first->assignment.source});
    session_.start_over();
  }
  return behind > 0;
}

void Fetcher::take(std::vector<FetchedPart>& parts, std::size_t response_bytes) {
  const Instant now = steady_now();
  MemoryBudget& budget = shared_->context->budget;
  budget.review(now);
  std::erase_if(parts, [this](const FetchedPart& part) { return !holds(part.link) || !part.is_wanted(); });
  std::vector<TopicPartition> served;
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
    is_cut_short = is_cut_short || part.forwarded.is_cut_short;
  }
  fetch_order_.served(served);
  shared_->context->throttle.charge(fetched_bytes, now);
  most_bytes_ =
      std::min(is_cut_short ? std::max(used_bytes, unbudgeted_bytes) : most_bytes_ + (most_bytes_ / 4),
               shared_->tuning.max_bytes);
  set_busy(!served.empty());
  charge_parts(parts, response_bytes, budget, now);
  for (FetchedPart& part : parts) shared_->owner->read(part.link, std::move(part.forwarded), part.memory);
  if (is_distant() && !is_cut_short) offer_backlogs(parts);
}

void Fetcher::offer_backlogs(const std::vector<FetchedPart>& parts) {
  for (const FetchedPart& part : parts) {
    const BatchLink& link = *part.link;
    if (!holds(part.link) || link.window.is_ending() || link.fetch_offset >= link.source.readable_end())
      continue;
    if (const auto sample = FetchedExtent::of(part.fetched->records.bytes))
      shared_->router->offer_to_read_ahead(part.link, *sample, broker_, *connection_);
  }
}

void Fetcher::set_busy(bool busy) {
  shared_->busy = shared_->busy + (busy ? 1 : 0) - (std::exchange(is_busy_, busy) ? 1 : 0);
}

void Fetcher::give_up(const BatchLinkPointer& link, const LinkStop& stop) {
  if (broker_ != link->assignment.source_leader) {
    shared_->router->read_from_leader(link, stop.reason);
    return;
  }
  is_quiet_ = false;
  link->window.end_after_queued(stop);
  shared_->owner->changed(link);
}

}  // namespace twinlog::mirror
