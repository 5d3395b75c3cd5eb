#include "mirror/record_lane/reading.h"

namespace twinlog::mirror {

std::shared_ptr<rdkafka::PartitionConsumer> make_consumer(const LaneContext& context, rdkafka::Wake wake) {
  const FlowSettings& flow = context.flow->settings;
  const std::size_t budget = context.budget.limit();
  rdkafka::Config config = rdkafka::consumer_config(flow.source);
  config["isolation.level"] = flow.read_committed ? "read_committed" : "read_uncommitted";
  // All links share the queue, so a backlog must not fill it with more than the throttle lets out in 2 s.
  const auto rate = static_cast<std::size_t>(flow.throttle);
  const std::size_t ahead = rate == 0 ? budget / 4 : std::min(budget / 8, rate) * 2;
  config["queued.max.messages.kbytes"] = std::to_string(std::clamp<std::size_t>(ahead / 1024, 1, 1 << 20));
  config["queued.min.messages"] = std::to_string(std::clamp<std::size_t>(budget / 4 / 512, 1, 1'000'000));
  // A fetch is unpacked whole, however well it was compressed.
  const std::size_t fetch_bytes = std::clamp<std::size_t>(ahead / 8, 1000, 1 << 26);
  // librdkafka refuses a fetch size below message.max.bytes, which a consumer has no other use for.
  config["message.max.bytes"] = std::to_string(std::min<std::size_t>(fetch_bytes, 1'000'000));
  config.try_emplace("fetch.max.bytes", std::to_string(fetch_bytes));
  // A link that starts must wait for the fetch under way.
  config.try_emplace("fetch.wait.max.ms", "200");
  return std::make_shared<rdkafka::PartitionConsumer>(flow.source, std::move(config), std::move(wake));
}

LinkStop stop_for_reading(const FlowSettings& flow, const TopicPartition& source, SourceOffset offset,
                          StopCause cause, std::string_view reason) {
  return {cause,
          fmt::format("site {}: cannot read {} at offset {}: {}", flow.source_alias, to_string(source),
                      offset.value, reason),
          offset};
}

std::size_t plain_size(const records::Record& record) {
  std::size_t size = record.key.value_or("").size() + record.value.value_or("").size();
  for (const records::Header& header : record.headers)
    size += header.key.size() + header.value.value_or("").size();
  return size;
}

Task<> Doorbell::wait_until(Instant deadline) {
  if (rung_) {
    co_await io::yield();
  } else {
    co_await event_.wait_until(deadline);
  }
  rung_ = false;
}

}  // namespace twinlog::mirror
