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
constexpr std::size_t parcel_overhead = sizeof(Parcel) + 64;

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

Fetcher::Fetcher(const Shared& shared, BrokerId broker) : shared_(&shared), broker_(broker) {
  io::spawn(run());
}

Fetcher::~Fetcher() {
  if (connection_) connection_->close();
}

void Fetcher::add(const BatchLinkPointer& link) {
  by_name_[link->order.source] = turns_.insert(turns_.begin(), link);
  wake();
}

void Fetcher::remove(const BatchLink& link) {
  const auto found = by_name_.find(link.order.source);
  turns_.erase(found->second);
  by_name_.erase(found);
}

bool Fetcher::has_room(const BatchLink& link) const {
  return !link.window.is_ending() && link.window.bytes() < shared_->budget->limit() / 2;
}

Task<> Fetcher::run() {
  while (true) {
    if (std::ranges::none_of(turns_, [this](const auto& link) { return has_room(*link); })) {
      co_await wanted_.wait();
    } else if (!shared_->budget->has_room(shared_->fetch_bytes)) {
      co_await shared_->budget->until_freed();
    } else {
      try {
        co_await fetch();
      } catch (const Error& failure) {
        end_all(stop_for_failure(failure));
      }
      shared_->owner->flush();
    }
  }
}

Task<> Fetcher::fetch() {
  if (!connection_ || !connection_->is_open()) {
    connection_ = co_await shared_->source->connect(broker_);
    co_return;  // Things have changed meanwhile.
  }
  const auto reserved = shared_->budget->take(shared_->fetch_bytes);
  client::CallOptions options;
  const protocol::FetchRequest request = make_request(options);
  const protocol::FetchResponse response = co_await connection_->call(request, options);
  client::throw_if_refused(response.error_code, "fetching from the source");
  take(response);
}

protocol::FetchRequest Fetcher::make_request(client::CallOptions& options) {
  protocol::FetchRequest request{.min_bytes = shared_->tuning.min_bytes,
                                 .max_bytes = static_cast<std::int32_t>(shared_->fetch_bytes),
                                 .isolation_level = shared_->isolation};
  const auto partition_bytes = shared_->tuning.partition_bytes.value_or(
      static_cast<std::int32_t>(std::max(least_partition_bytes, shared_->fetch_bytes / turns_.size())));
  options.broker_wait = shared_->tuning.max_wait;
  topic_names_.clear();
  for (const BatchLinkPointer& link : turns_) {
    link->in_fetch = has_room(*link);
    if (!link->in_fetch) {
      options.broker_wait = std::min(options.broker_wait, short_poll);
      continue;
    }
    const LinkOrder& order = link->order;
    if (request.topics.empty() || request.topics.back().topic != order.source.topic) {
      request.topics.push_back({order.source.topic, order.source_topic_id});
      topic_names_.try_emplace(order.source_topic_id, order.source.topic);
    }
    if (!order.source_topic_id.known()) options.highest = client::last_fetch_by_name;
    request.topics.back().partitions.push_back({.partition = order.source.partition,
                                                .fetch_offset = on_wire(link->fetch_offset),
                                                .partition_max_bytes = partition_bytes});
  }
  request.max_wait_ms = static_cast<std::int32_t>(options.broker_wait.count());
  return request;
}

void Fetcher::take(const protocol::FetchResponse& response) {
  std::vector<std::pair<BatchLinkPointer, Forwarded>> served;
  std::size_t held = 0;
  for (const auto& topic : response.responses) {
    for (const auto& partition : topic.partitions) {
      if (partition.error_code == ErrorCode::none && partition.records.bytes.empty()) continue;
      const auto found = by_name_.find(
          {topic.topic.empty() ? topic_names_[topic.topic_id] : topic.topic, partition.partition_index});
      if (found == by_name_.end() || !std::exchange((*found->second)->in_fetch, false)) continue;

      const BatchLinkPointer& link = *found->second;
      Forwarded forwarded = forward(partition, link->fetch_offset, link->rules);
      if (partition.error_code != ErrorCode::none)
        forwarded.stop = stop_for_read(partition.error_code, link->fetch_offset);
      if (forwarded.next > link->fetch_offset) turns_.splice(turns_.end(), turns_, found->second);
      std::size_t packed = 0;
      for (const Parcel& parcel : forwarded.parcels) packed += parcel.batch.header().size + parcel_overhead;
      held += std::max(packed, partition.records.bytes.size());
      served.emplace_back(link, std::move(forwarded));
    }
  }

  // Parcels are slices of one buffer, which lives until the last of them is acknowledged.
  const auto memory = shared_->budget->take(held);
  for (auto& [link, forwarded] : served) {
    for (Parcel& parcel : forwarded.parcels) {
      parcel.memory = memory;
      link->window.push(std::move(parcel));
    }
    for (const EpochStart& start : forwarded.epochs) shared_->owner->epoch_began(*link, start);
    link->fetch_offset = forwarded.next;
    if (forwarded.stop) link->window.end_after_queued(std::move(*forwarded.stop));
    shared_->owner->changed(link);
  }
}

void Fetcher::end_all(const LinkStop& stop) {
  // A copy, since links that end are removed.
  for (const BatchLinkPointer& link : std::list{turns_}) {
    link->window.end_after_queued(stop);
    shared_->owner->changed(link);
  }
}

}  // namespace twinlog::mirror
