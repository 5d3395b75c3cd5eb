#include "mirror/pipeline/tuning.h"

#include <algorithm>
#include <limits>

#include "common/config/values.h"

namespace twinlog::mirror {
namespace {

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
  if (const auto age_ms = number_of(consumer, "metadata.max.age.ms"))
    tuning.replica_lease = Duration{*age_ms};
  if (const auto rack = consumer.properties.find("client.rack"); rack != consumer.properties.end())
    tuning.rack = rack->second;
  return tuning;
}

std::optional<std::size_t> stated_request_bytes(const FlowSettings& flow) {
  const auto stated = number_of(flow.target, "max.request.size");
  if (!stated) return std::nullopt;
  // The request's own fields, a topic's name, and the worker's name in its transactional id.
  const std::size_t overhead = 700 + flow.target.client_id.size() + flow.group_id.size();
  const auto size = static_cast<std::size_t>(*stated);
  return size - std::min(overhead, size / 2);
}

std::size_t write_bytes_of(const FlowSettings& flow) {
  const std::size_t most =
      std::min(default_write_bytes, stated_request_bytes(flow).value_or(default_write_bytes));
  const auto stated = flow.re_encodes ? number_of(flow.target, "batch.size") : std::nullopt;
  return stated ? std::min(most, static_cast<std::size_t>(*stated)) : most;
}

}  // namespace twinlog::mirror
