#include "mirror/link/echo_screen.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/pipeline/refusals.h"

namespace twinlog::mirror {
namespace {

BatchScreen stopping_at_once(LinkStop stop) {
  return [stop = std::move(stop)](const records::BatchHeader&) { return Screening{false, stop}; };
}

Task<> read_ahead(FlowContext& flow, Instant time) {
  try {
    co_await flow.neighbours.read_source(time);
  } catch (const Error& failure) {
    log::debug("{}: cannot read the flows into its source: {}", flow.settings.name(), failure.what());
  }
}

}  // namespace

bool could_echo(const FlowSettings& flow, const TopicPartition& source, const std::string& target_topic) {
  return !has_prefixed_name(flow, source.topic, target_topic) && !flow.topics.is_overridden(source.topic);
}

bool needs_screen(const FlowSettings& flow, const TopicPartition& source, const std::string& target_topic) {
  if (!flow.topics.is_overridden(source.topic)) return could_echo(flow, source, target_topic);
  // Third sites may feed the copy that a reverse link reads, unless its name says whose it is.
  return source.topic != flow.target_alias + flow.topics.naming.separator + target_topic;
}

std::optional<LinkStop> EchoScreen::stop_for_hidden_opposite() const {
  const FlowSettings& flow = flow_->settings;
  const InboundFlows::Flow* opposite = find_in(flow_->neighbours.on_source().flows(), flow.target_alias);
  const bool is_ruled_out =
      flow.topics.is_overridden(source_.topic) ||
      (!flow.opposite_topics.include().empty() && !flow.opposite_topics.accepts(source_.topic));
  if (opposite == nullptr || opposite->failure.empty() || is_ruled_out) return std::nullopt;
  return LinkStop{
      StopCause::blocked,
      fmt::format("it cannot tell the copies that {}->{} has made from other records ({}); grant READ "
                  "on {} at {}",
                  flow.target_alias, flow.source_alias, opposite->failure, state_topic(flow.target_alias),
                  flow.source_alias)};
}

Task<BatchScreen> EchoScreen::prepare() {
  const InboundFlows& flows = flow_->neighbours.on_source();
  const Instant now = steady_now();
  try {
    co_await flow_->neighbours.read_source(now - announcement_time);
  } catch (const Error& failure) {
    co_return stopping_at_once(stop_for_failure(failure));
  }
  // Under steady traffic no fetch then waits for a reading.
  const Instant ageing = now - (announcement_time * 3 / 4);
  if (flows.as_of() < ageing && !flows.is_reading()) io::spawn(read_ahead(*flow_, ageing));

  if (flows.flows().empty()) co_return BatchScreen{};
  if (auto stop = stop_for_hidden_opposite()) co_return stopping_at_once(std::move(*stop));
  if (std::exchange(as_of_, flows.as_of()) != flows.as_of()) shared_ = flow_->neighbours.of(source_, stored_);
  co_return [this](const records::BatchHeader& header) {
    return screen_batch(header, shared_, stored_, new_upstream_);
  };
}

}  // namespace twinlog::mirror
