#include "mirror/lanes/fetcher.h"

#include <algorithm>

#include "common/client/partition_io.h"
#include "common/io/loop.h"
#include "common/properties/values.h"
#include "mirror/lanes/refusals.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

// A link that is held back cannot join a poll that is under way, so the poll must end soon.
constexpr Duration short_poll{10};
constexpr std::size_t least_partition_bytes = std::size_t{1} << 20;
constexpr std::size_t least_fetch_bytes = std::size_t{256} << 10;
// Answers without records need not wait for memory, unless they name very many partitions.
constexpr std::size_t unbudgeted_bytes = std::size_t{4} << 10;

Task<> admit(MemoryBudget& budget, std::shared_ptr<std::deque<MemoryBudget::Share>> admitted,
             std::size_t size) {
  MemoryBudget::Share share;
  if (size > unbudgeted_bytes) share = co_await budget.admit(size);
  admitted->push_back(std::move(share));
}

std::optional<std::int32_t> number_of(const client::SiteSettings& site, const std::string& key) {
  const auto found = site.properties.find(key);
  const auto number =
      found == site.properties.end() ? std::nullopt : properties::parse_integer(found->second);
  if (!number) return std::nullopt;
  return static_cast<std::int32_t>(
      std::clamp<std::int64_t>(*number, 1, std::numeric_limits<std::int32_t>::max()));
}

}  // namespace

FetchTuning FetchTuning::of(const client::SiteSettings& consumer) {
  FetchTuning tuning{.partition_bytes = number_of(consumer, "max.partition.fetch.bytes")};
  if (const auto bytes = number_of(consumer, "fetch.min.bytes")) tuning.min_bytes = *bytes;
  if (const auto wait_ms = number_of(consumer, "fetch.max.wait.ms")) tuning.max_wait = Duration{*wait_ms};
  if (const auto bytes = number_of(consumer, "fetch.max.bytes"))
    tuning.max_bytes = static_cast<std::size_t>(*bytes);
  return tuning;
}

Fetcher::Fetcher(Shared& shared, BrokerId broker) : shared_(&shared), broker_(broker) { io::spawn(run()); }

Fetcher::~Fetcher() {
  if (connection_) connection_->close();
}

void Fetcher::add(const BatchLinkPointer& link) {
  turns_.add(link);
  session_.start_over();
  wake();
}

void Fetcher::remove(const BatchLink& link) {
  turns_.remove(link.order.source);
  session_.start_over();
}

bool Fetcher::any_has_room() const {
  const auto has_room = [this](const BatchLinkPointer& link) { return shared_->owner->has_room(*link); };
  return std::ranges::any_of(turns_.topics(),
                             [&](const auto& topic) { return std::ranges::any_of(topic, has_room); });
}

Task<> Fetcher::run() {
  constexpr Duration longest_pause{1000};  // The rate may be raised meanwhile.
  while (true) {
    if (!any_has_room()) {
      if (turns_.size() == 0) set_busy(false);
      co_await wanted_.wait();
      continue;
    }
    try {
      if (!connection_ || !connection_->is_open()) {
        co_await connect();
      } else if (const Instant due = shared_->context->throttle.due(); due > steady_now()) {
        co_await wanted_.wait_until(std::min(due, steady_now() + longest_pause));
      } else {
        co_await fetch();
      }
    } catch (const Error& failure) {
      if (connection_) connection_->close(failure.what());
      connection_.reset();
      admitted_.reset();
      end_all(stop_for_failure(failure));
    }
  }
}

Task<> Fetcher::connect() {
  connection_ = co_await shared_->context->flow->source.connect(broker_);
  session_.start_over();
  admitted_ = std::make_shared<std::deque<MemoryBudget::Share>>();
  // An answer that has to wait stays in the sockets, so no memory is set aside for a poll that may be idle.
  connection_->read_when_admitted([&budget = shared_->context->budget, admitted = admitted_](
                                      std::size_t size) { return admit(budget, admitted, size); });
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
  protocol::FetchRequest request = empty_request();
  name_in(request, *link, *guess);
  const Ticket second = connection_->send(request, {.highest = highest_version_});

  co_await receive(first, false);
  last_took_ = steady_now() - began;
  // The two answers overlap, or else the second is useless.
  link->in_fetch = *guess <= link->fetch_offset;
  co_await receive(second, true);
}

std::optional<SourceOffset> Fetcher::guess_ahead() const {
  // A line that is full already would carry the overlap for nothing.
  constexpr int round_trips_of_a_full_line = 4;
  const Duration round_trip = connection_->round_trip();
  if (!backlog_ || !backlog_->link->in_fetch || turns_.find(backlog_->link->order.source) != backlog_->link ||
      round_trip < distant_round_trip || last_took_ > round_trip * round_trips_of_a_full_line ||
      shared_->context->flow->settings.throttle > 0) {
    return std::nullopt;
  }
  const SourceOffset from = backlog_->link->fetch_offset;
  if (from + backlog_->stride >= backlog_->end) return std::nullopt;
  return from + (backlog_->stride - (backlog_->stride / 10));
}

protocol::FetchRequest Fetcher::empty_request() const {
  const LaneContext& context = *shared_->context;
  const std::size_t sharers = shared_->busy + (is_busy_ ? 0 : 1);
  const std::size_t bytes = std::min({std::max(context.budget.limit() / 2 / sharers, least_fetch_bytes),
                                      context.throttle.portion() / sharers, shared_->tuning.max_bytes});
  return {.max_wait_ms = 0,
          .min_bytes = shared_->tuning.min_bytes,
          .max_bytes = std::max(static_cast<std::int32_t>(bytes), 1),
          .isolation_level = isolation_of(context.flow->settings)};
}

void Fetcher::name_in(protocol::FetchRequest& request, const BatchLink& link, SourceOffset from) {
  const LinkOrder& order = link.order;
  if (request.topics.empty() || request.topics.back().topic != order.source.topic) {
    request.topics.push_back({order.source.topic, order.source_topic_id});
    topic_names_.try_emplace(order.source_topic_id, order.source.topic);
  }
  const std::size_t share =
      std::max(least_partition_bytes, static_cast<std::size_t>(request.max_bytes) / turns_.size());
  // With the epoch, an election ends the link even if it leaves the same broker leading a shorter log.
  request.topics.back().partitions.push_back(
      {.partition = order.source.partition,
       .current_leader_epoch = order.source_epoch,
       .fetch_offset = on_wire(from),
       .partition_max_bytes = shared_->tuning.partition_bytes.value_or(static_cast<std::int32_t>(share))});
}

Fetcher::Ticket Fetcher::ask() {
  protocol::FetchRequest request = empty_request();
  client::CallOptions options{.broker_wait = shared_->tuning.max_wait};
  // A throttle is shared among topics by the order of each request.
  session_.begin(
      request, turns_.size() >= FetchSession::least_links && shared_->context->flow->settings.throttle == 0);
  if (session_.is_full()) {
    topic_names_.clear();
    highest_version_ = protocol::never;
  }
  if (session_.is_full() || !is_quiet_) is_quiet_ = name_links(request);
  if (!is_quiet_) options.broker_wait = std::min(options.broker_wait, short_poll);
  options.highest = highest_version_;
  request.max_wait_ms = static_cast<std::int32_t>(options.broker_wait.count());
  return connection_->send(request, options);
}

bool Fetcher::name_links(protocol::FetchRequest& request) {
  bool takes_all = true;
  for (const Turns::Topic& topic : turns_.topics()) {
    if (!topic.front()->order.source_topic_id.known()) highest_version_ = client::last_fetch_by_name;
    for (const BatchLinkPointer& link : topic) {
      link->in_fetch = shared_->owner->has_room(*link);
      if (!link->in_fetch) {
        session_.leave_out(*link, request);
        takes_all = false;
      } else if (session_.include(*link)) {
        name_in(request, *link, link->fetch_offset);
      }
    }
  }
  return takes_all;
}

Task<> Fetcher::receive(Ticket ticket, bool is_guess) {
  const protocol::FetchResponse response = co_await connection_->receive(ticket);
  if (is_guess || session_.answered(response))
    client::throw_if_refused(response.error_code, "fetching from the source");
  std::vector<Part> parts = parts_of(response, is_guess);
  if (!parts.empty()) is_quiet_ = false;
  co_await forward_all(parts);
  take(parts, is_guess);
  admitted_->pop_front();
  shared_->owner->flush();
}

std::vector<Fetcher::Part> Fetcher::parts_of(const protocol::FetchResponse& response, bool is_guess) {
  std::vector<Part> parts;
  for (const auto& topic : response.responses) {
    for (const auto& partition : topic.partitions) {
      if (partition.error_code != ErrorCode::none ? is_guess : partition.records.bytes.empty()) continue;
      const BatchLinkPointer link = turns_.find(
          {topic.topic.empty() ? topic_names_[topic.topic_id] : topic.topic, partition.partition_index});
      if (link && std::exchange(link->in_fetch, false) && !link->window.is_ending())
        parts.push_back({link, &partition});
    }
  }
  return parts;
}

// Other threads only read a link's rules and its fetch offset, which nothing changes meanwhile.
Task<> Fetcher::forward_all(std::vector<Part>& parts) {
  for (const Part& part : parts) {
    if (part.link->order.screen) part.link->rules.screen = co_await part.link->order.screen();
  }
  std::vector<Task<>> heavy;
  for (Part& part : parts) {
    const auto work = [&part, waiting = part.link->window.parcels()] {
      part.forwarded = forward(*part.fetched, part.link->fetch_offset, part.link->rules, waiting);
    };
    if (is_heavy(*part.fetched, part.link->rules)) {
      heavy.push_back(io::offload(work, io::Pool::computing));
    } else {
      work();
    }
  }
  if (!heavy.empty()) co_await io::all_of(std::move(heavy));
}

void Fetcher::take(std::vector<Part>& parts, bool is_guess) {
  std::erase_if(parts, [this](const Part& part) {
    return turns_.find(part.link->order.source) != part.link || part.link->window.is_ending();
  });
  std::vector<TopicPartition> served;
  std::vector<Backlog> behind;
  std::size_t fetched_bytes = 0;
  std::size_t held = 0;
  for (auto& [link, fetched, forwarded] : parts) {
    const std::size_t size = fetched->records.bytes.size();
    if (fetched->error_code != ErrorCode::none)
      forwarded.stop = stop_for_read(fetched->error_code, link->fetch_offset);
    if (forwarded.next > link->fetch_offset) {
      served.push_back(link->order.source);
      fetched_bytes += size;
    }
    const SourceOffset end{fetched->last_stable_offset.value};
    if (forwarded.next < end) behind.push_back({link, forwarded.next - link->fetch_offset, end});
    held += std::max(memory_of(forwarded.parcels), size);
  }
  turns_.served(served);
  shared_->context->throttle.charge(fetched_bytes, steady_now());
  if (!is_guess) {
    set_busy(!served.empty());
    backlog_ = behind.size() == 1 ? std::optional{behind.front()} : std::nullopt;
  }
  // Parcels are slices of one buffer, which lives until the last of them is acknowledged.
  const MemoryBudget::Share memory = shared_->context->budget.take(held);
  for (Part& part : parts) shared_->owner->read(part.link, std::move(part.forwarded), memory);
}

void Fetcher::set_busy(bool busy) {
  shared_->busy = shared_->busy + (busy ? 1 : 0) - (std::exchange(is_busy_, busy) ? 1 : 0);
  if (!busy) backlog_.reset();
}

void Fetcher::end_all(const LinkStop& stop) {
  // A copy, since links that end are removed.
  const std::list<Turns::Topic> topics = turns_.topics();
  for (const Turns::Topic& topic : topics) {
    for (const BatchLinkPointer& link : topic) {
      link->window.end_after_queued(stop);
      shared_->owner->changed(link);
    }
  }
  shared_->owner->flush();
}

void Fetchers::add(const BatchLinkPointer& link) {
  const BrokerId broker = link->order.source_leader;
  fetchers_.add(link->order.id, broker, shared_.context->flow->source.round_trip(broker), shared_, broker)
      .add(link);
}

void Fetchers::remove(const BatchLink& link) {
  Fetcher& fetcher = fetchers_.of(link.order.id);
  fetcher.remove(link);
  fetcher.wake();
  fetchers_.remove(link.order.id);
}

}  // namespace twinlog::mirror
