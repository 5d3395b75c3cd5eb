#include "mirror/link/echo_filter.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "mirror/pipeline/broker_errors.h"

namespace twinlog::mirror {
namespace {

BatchScreen stopping_at_once(LinkStop stop) {
  return [stop = std::move(stop)](const records::BatchHeader&) { return Screening{false, stop}; };
}

}  // namespace

bool could_echo(const FlowContext& flow, const TopicPartition& source, const std::string& target_topic) {
  return !has_prefixed_name(flow.settings, source.topic, target_topic) &&
         !flow.topics.is_overridden(source.topic);
}

bool needs_screen(const FlowContext& flow, const TopicPartition& source, const std::string& target_topic) {
  return flow.topics.is_overridden(source.topic) || could_echo(flow, source, target_topic);
}

std::string explain_unknown_origins(const FlowContext& flow, const std::string& source_topic) {
  const FlowSettings& settings = flow.settings;
  if (flow.neighbours.on_source().is_written_by_mirror_maker(source_topic) &&
      flow.topics.target_topic(source_topic) == source_topic &&
      !source_topic.starts_with(settings.target_alias + flow.topics.naming.separator)) {
    return fmt::format(
        "MirrorMaker 2 copies this topic from {0} to {1} under the same name, so records would go round for "
        "ever; let Twinlog run both flows, or take the topic out of one",
        settings.target_alias, settings.source_alias);
  }
  const bool needs_no_opposite =
      flow.topics.is_overridden(source_topic) ||
      (!settings.opposite_topics.include().empty() && !settings.opposite_topics.accepts(source_topic));
  return flow.neighbours.on_source().explain_unreadable(needs_no_opposite ? settings.target_alias : "");
}

std::string explain_unknown_writers(const FlowContext& flow, const std::string& source_topic,
                                    const std::string& target_topic) {
  return has_prefixed_name(flow.settings, source_topic, target_topic)
             ? ""
             : flow.neighbours.on_target().explain_unreadable();
}

Task<BatchScreen> EchoFilter::prepare() {
  const InboundFlows& flows = flow_->neighbours.on_source();
  const Instant now = steady_now();
  try {
    co_await flow_->neighbours.read_source(now - announcement_time);
  } catch (const Error& failure) {
    co_return stopping_at_once(stop_for_failure(failure));
  }
  // Under steady traffic no fetch then waits for a reading.
  flow_->neighbours.prefetch_source(now - (announcement_time * 3 / 4));

  if (std::string reason = explain_unknown_origins(*flow_, source_.topic); !reason.empty())
    co_return stopping_at_once({StopCause::blocked, std::move(reason)});
  if (flows.flows().empty()) co_return BatchScreen{};
  if (std::exchange(as_of_, flows.as_of()) != flows.as_of()) shared_ = flow_->neighbours.of(source_, stored_);
  co_return [this](const records::BatchHeader& header) {
    return screen_batch(header, shared_, stored_, new_upstream_);
  };
}

}  // namespace twinlog::mirror
