#include "mirror/pipeline/read_ahead.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/client/partition_io.h"
#include "common/io/loop.h"
#include "mirror/pipeline/broker_errors.h"
#include "mirror/pipeline/fetch_session.h"
#include "mirror/pipeline/fetched_parts.h"

namespace twinlog::mirror {
namespace {

constexpr Duration idle_connection_timeout{10'000};
constexpr Duration longest_read_ahead_pause{60'000};
// Services limit the rate of new connections.
constexpr std::size_t most_opening = 16;

FetchSize size_within(const ReadAhead::Shared& shared) {
  const FetchTuning& tuning = *shared.tuning;
  const std::size_t most = std::min({shared.most_bytes / 32, tuning.max_bytes,
                                     static_cast<std::size_t>(tuning.partition_bytes.value_or(INT32_MAX))});
  return {distant_fetch_bytes, most};
}

}  // namespace

ReadAhead::ReadAhead(Shared& shared, Duration round_trip)
    : shared_(&shared), round_trip_(round_trip), size_(size_within(shared)) {}

void ReadAhead::offer(const BatchLinkPointer& link, const FetchedExtent& sample,
                      const client::Connection& broker) {
  const FlowSettings& flow = shared_->context->settings;
  if (flow.throttle > 0 || flow.read_ahead_connections == 0 || steady_now() < paused_until_) return;
  if (busy_ + idle_.size() == 0 && !may_open()) return;
  FetchPlan plan{sample};
  const double left = plan.bytes_in(link->source.readable_end() - link->fetch_offset);
  if (left < static_cast<double>(2 * size_.least())) return;
  address_ = broker.address();
  round_trip_ = broker.round_trip();
  link->is_read_ahead = true;
  by_link_[link->assignment.id] =
      readings_.emplace_back(std::make_shared<Reading>(Reading{link, std::move(plan)}));
  if (!is_active_) tasks_.spawn(run());
  wake();
}

void ReadAhead::remove(const BatchLink& link) {
  const auto found = by_link_.extract(link.assignment.id);
  if (found.empty()) return;
  Reading& reading = *found.mapped();
  reading.has_ended = true;
  reading.link->is_read_ahead = false;
  reading.plan.clear();
}

void ReadAhead::give_back(Reading& reading) {
  if (reading.has_ended) return;
  const BatchLinkPointer link = reading.link;
  remove(*link);
  shared_->owner->changed(link);
}

void ReadAhead::pause() {
  const Instant now = steady_now();
  if (now < paused_until_) return;
  if (now - paused_until_ > longest_read_ahead_pause) failures_.succeeded();
  paused_until_ = now + failures_.failed(now, longest_read_ahead_pause);
  in_flight_.note_failure();
}

std::size_t ReadAhead::most_connections() const {
  const std::size_t share = shared_->context->settings.read_ahead_connections / shared_->active;
  return std::clamp<std::size_t>(share, 1, ceiling_);
}

Task<> ReadAhead::run() {
  constexpr Duration review_interval{100};  // A target stalls without any event.
  is_active_ = true;
  ++shared_->active;
  last_sent_ = steady_now();
  co_await io::yield();  // The caller is in the middle of a response.
  while (!by_link_.empty() || busy_ + opening_ + idle_.size() > 0) {
    send_fetches();
    if (steady_now() - last_sent_ > idle_connection_timeout) match_connections(0);
    co_await changed_.wait_for(by_link_.empty() ? idle_connection_timeout / 10 : review_interval);
  }
  readings_.clear();
  ceiling_ = SIZE_MAX;
  --shared_->active;
  is_active_ = false;
}

void ReadAhead::send_fetches() {
  shared_->context->budget.review(steady_now());
  const std::size_t closed =
      std::erase_if(idle_, [](const ConnectionPointer& each) { return !each->is_open(); });
  shared_->connections -= closed;
  // The broker may have restarted. The links' own fetcher then notices, and has them check their logs.
  if (closed > 0) {
    for (const ReadingPointer& reading : readings_) give_back(*reading);
  }
  for (std::size_t passed = 0; passed < readings_.size();) {
    const ReadingPointer reading = readings_.front();
    if (reading->has_ended) {
      readings_.pop_front();
      continue;
    }
    if (idle_.empty() && busy_ >= std::min(in_flight_.allowed(), most_connections())) return;
    readings_.splice(readings_.end(), readings_, readings_.begin());
    passed = send_next(reading) ? 0 : passed + 1;
  }
}

bool ReadAhead::send_next(const ReadingPointer& reading) {
  PipelineContext& context = *shared_->context;
  const BatchLink& link = *reading->link;
  if (link.window.is_ending() || link.target->memory->is_stalled || context.settings.throttle > 0) {
    give_back(*reading);
    return false;
  }
  if (reading->is_delivering) return false;
  const auto wanted = reading->plan.next_fetch(link.fetch_offset, link.source.readable_end(), size_.bytes());
  if (!wanted && reading->plan.empty()) give_back(*reading);
  if (!wanted) return false;
  // The responses that wait for it hold memory.
  const bool frees_memory = wanted->is_first && !reading->plan.empty();
  const bool has_memory = *held_bytes_ == 0 || *held_bytes_ + wanted->expected_bytes <= most_bytes();
  if (!frees_memory && (!shared_->owner->has_room(link) || !has_memory)) return false;
  const std::size_t allowed = std::min(in_flight_.allowed(), most_connections());
  if (idle_.empty() || busy_ >= allowed) {
    match_connections(allowed);
    if (busy_ + opening_ + idle_.size() == 0) give_back(*reading);
    return false;
  }
  const ConnectionPointer connection = std::move(idle_.back());
  idle_.pop_back();
  reading->plan.note_sent(wanted->from);
  last_sent_ = steady_now();
  tasks_.spawn(fetch(reading, *wanted, connection));
  return true;
}

bool ReadAhead::may_open() const {
  return steady_now() >= opens_from_ &&
         shared_->connections < shared_->context->settings.read_ahead_connections;
}

void ReadAhead::match_connections(std::size_t wanted) {
  const auto count = [this] { return busy_ + opening_ + idle_.size(); };
  for (; count() > wanted && !idle_.empty(); --shared_->connections) idle_.erase(idle_.begin());
  while (count() < wanted && opening_ < most_opening && may_open()) tasks_.spawn(open_connection());
}

// A refusal is no outage: the broker may limit a client's connections. Half of them are given up then, so
// that the flow's other requests still get through.
Task<> ReadAhead::open_connection() {
  PipelineContext& context = *shared_->context;
  ++opening_;
  ++shared_->connections;
  try {
    const ConnectionPointer opened = co_await client::Connection::open(context.source.settings(), address_);
    idle_.insert(idle_.begin(), opened);
  } catch (const Error& failure) {
    log::debug("{}: no further connection to read ahead on: {}", context.settings.name(), failure.what());
    --shared_->connections;
    if (steady_now() >= opens_from_) ceiling_ = std::max<std::size_t>((busy_ + idle_.size()) / 2, 1);
    opens_from_ = steady_now() + longest_read_ahead_pause;
  }
  --opening_;
  wake();
}

Task<> ReadAhead::fetch(ReadingPointer reading, FetchPlan::Fetch wanted, ConnectionPointer connection) {
  const Instant began = steady_now();
  ++busy_;
  try {
    FetchPlan::Response response = co_await call(*reading->link, wanted, connection);
    const Instant now = steady_now();
    size_.note_response(response.extent.bytes, now - began, round_trip_);
    in_flight_.note_response(response.extent.bytes, now - began, round_trip_, most_connections());
    if (!reading->has_ended) {
      SourceWatch& source = reading->link->source;
      const Offset end = client::readable_end(response.fetched, isolation_of(shared_->context->settings));
      source.note_ends(std::max(source.high_watermark(), SourceOffset{response.fetched.high_watermark.value}),
                       std::max(source.readable_end(), SourceOffset{end.value}));
      reading->plan.note_response(wanted.from, std::move(response));
    }
  } catch (const Error& failure) {
    log::debug("{}: stops reading ahead of {}: {}", shared_->context->settings.name(),
               to_string(reading->link->assignment.source), failure.what());
    if (!reading->has_ended) pause();
    // The broker may have restarted with another log, which a link checks when it starts.
    if (!reading->has_ended && failure.is(ErrorKind::connection))
      reading->link->window.end_after_queued(stop_for_failure(failure));
    give_back(*reading);
  }
  --busy_;
  idle_.push_back(std::move(connection));
  if (busy_ + idle_.size() > most_connections()) match_connections(most_connections());
  if (!reading->is_delivering) co_await deliver(reading);
  wake();
}

Task<FetchPlan::Response> ReadAhead::call(const BatchLink& link, FetchPlan::Fetch wanted,
                                          ConnectionPointer connection) {
  PipelineContext& context = *shared_->context;
  const LinkAssignment& assignment = link.assignment;
  const auto bytes = static_cast<std::int32_t>(wanted.max_bytes);
  protocol::ConsumerFetchRequest request{{.max_wait_ms = client::remote_read_wait_ms,
                                          .max_bytes = bytes,
                                          .isolation_level = isolation_of(context.settings)}};
  add_partition(request, assignment, wanted.from, bytes);
  const protocol::Version highest =
      assignment.source_topic_id.known() ? protocol::never : client::last_fetch_by_name;
  const auto share = std::make_shared<MemoryBudget::Share>(hold(wanted.expected_bytes));
  const auto ticket = connection->send(request, {Duration{request.max_wait_ms}, highest});
  client::Connection::read_when_admitted(
      ticket, [this, share, wanted](std::size_t size) { return admit(share, wanted.expected_bytes, size); });
  protocol::FetchResponse response = co_await connection->receive(ticket);
  client::throw_if_error(response.error_code, "fetching");
  if (response.responses.empty() || response.responses.front().partitions.empty())
    throw Error(ErrorKind::retriable, "the response leaves the partition out");
  protocol::FetchResponse::Partition& fetched = response.responses.front().partitions.front();
  client::throw_if_error(fetched.error_code, "fetching");
  const std::optional<FetchedExtent> extent = FetchedExtent::of(fetched.records.bytes);
  if (!extent || extent->end <= wanted.from) throw Error(ErrorKind::retriable, "the response has no batch");
  co_return FetchPlan::Response{std::move(fetched), *extent, std::exchange(*share, nullptr)};
}

MemoryBudget::Share ReadAhead::hold(std::size_t bytes) {
  *held_bytes_ += bytes;
  return {nullptr, [held = held_bytes_, bytes](const void*) { *held -= bytes; }};
}

// A batch comes whole, however little was asked for. Memory may come back only after this very response.
Task<> ReadAhead::admit(std::shared_ptr<MemoryBudget::Share> share, std::size_t reserved, std::size_t bytes) {
  share->reset();
  if (bytes > 2 * reserved && *held_bytes_ + bytes > most_bytes() + (most_bytes() / 4))
    throw Error(ErrorKind::connection, "a response of {} bytes does not fit into memory", bytes);
  *share = hold(bytes);
  co_return;
}

Task<> ReadAhead::deliver(ReadingPointer reading) {
  MemoryBudget& budget = shared_->context->budget;
  const BatchLinkPointer link = reading->link;
  reading->is_delivering = true;
  while (const std::optional<FetchPlan::Response> response = reading->plan.take(link->fetch_offset)) {
    const std::size_t bytes = response->fetched.records.bytes.size();
    std::vector<FetchedPart> parts{{link, &response->fetched, link->fetch_offset}};
    const MemoryBudget::Share reserved = co_await forward_parts(parts, bytes, budget);
    budget.review(steady_now());
    FetchedPart& part = parts.front();
    const bool is_whole = part.forwarded.next >= response->extent.end;
    if (!reading->has_ended && part.is_wanted()) {
      link->source.note_records();
      charge_parts(parts, bytes, budget, steady_now());
      shared_->owner->read(link, std::move(part.forwarded), part.memory);
    }
    if (!is_whole) pause();
    if (link->fetch_offset < response->extent.end) give_back(*reading);
    shared_->owner->flush();
  }
  reading->is_delivering = false;
}

}  // namespace twinlog::mirror
