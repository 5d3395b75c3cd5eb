#include "mirror/state/neighbours.h"
#include "common/base/log.h"

namespace twinlog::mirror {
namespace {

const State* state_in(const InboundFlows& flows, const std::string& alias) {
  const InboundFlows::Flow* flow = find_in(flows.flows(), alias);
  return flow == nullptr || !flow->store ? nullptr : &flow->store->state();
}

// `site` has the partition's topic. A link that was stored without its target's cluster id is taken on trust.
void add_links_into(const ClusterTopic& site, std::int32_t partition, const std::string& alias,
                    const State& state, std::vector<OtherLink>& links) {
  for (const TopicPartition& source : state.links_into({site.topic, partition})) {
    const LinkProgress& progress = *state.progress(source);
    const LinkPosition& position = progress.position;
    const bool names_clusters = !position.target_cluster.empty() && !site.cluster.empty();
    if (!site.is(
            {names_clusters ? position.target_cluster : site.cluster, site.topic, position.target_topic_id}))
      continue;
    links.push_back({alias, source, progress,
                     state.commands().overrides.promotion(source.topic).stage != Promotion::Stage::lifted});
  }
}

std::vector<OtherLink> links_into(const ClusterTopic& site, std::int32_t partition,
                                  const InboundFlows& flows) {
  std::vector<OtherLink> links;
  for (const auto& [alias, flow] : flows.flows()) {
    if (flow.store) add_links_into(site, partition, alias, flow.store->state(), links);
  }
  return links;
}

// Brokers take writes by a topic's name, so a link goes on writing to a recreated topic until it notices.
// Only its producer ids hold there.
std::vector<OtherLink> unaware_links(const ClusterTopic& from, const ClusterTopic& into,
                                     std::int32_t partition, const std::string& alias, const State& state) {
  std::vector<OtherLink> links;
  for (const TopicPartition& source : state.links_into({into.topic, partition})) {
    const LinkPosition& position = state.progress(source)->position;
    if (into.is({into.cluster, into.topic, position.target_topic_id}) ||
        !from.is({position.source_cluster, source.topic, position.source_topic_id}))
      continue;
    OtherLink link{alias, source, {}};
    link.progress.position.producer = position.producer;
    for (const LinkProducer& used : position.producers)
      link.progress.position.producers.push_back({used.id, TargetOffset{0}});
    links.push_back(std::move(link));
  }
  return links;
}

}  // namespace

bool has_prefixed_name(const FlowSettings& flow, const std::string& source_topic,
                       const std::string& target_topic) {
  return has_prefixed_name(flow, source_topic, target_topic, flow.topics.naming.source);
}

bool has_prefixed_name(const FlowSettings& flow, const std::string& source_topic,
                       const std::string& target_topic, const std::string& alias) {
  const std::string& separator = flow.topics.naming.separator;
  return !separator.empty() && target_topic == alias + separator + source_topic;
}

bool Neighbours::is_two_way(const std::string& source_topic) const {
  return flow_->opposite_topics.accepts(source_topic) &&
         topics_->target_topic(source_topic) == source_topic && !topics_->is_overridden(source_topic);
}

Task<> Neighbours::read_source(Instant time) {
  return source_.read_as_of(time, flow_->opposite_topics.include().empty() ? "" : flow_->target_alias);
}

Task<> Neighbours::try_read_source(Instant time) {
  const std::optional<Error> failure = co_await io::error_of(read_source(time));
  if (failure) log::debug("{}: cannot read the flows into its source: {}", flow_->name(), failure->what());
}

void Neighbours::prefetch_source(Instant time) {
  if (source_.as_of() < time && !source_.is_reading()) tasks_.spawn(try_read_source(time));
}

Task<> Neighbours::read_target(Instant time) { return target_.read_as_of(time); }

const State* Neighbours::into_target(const std::string& alias) const {
  return alias == flow_->source_alias ? own_ : state_in(target_, alias);
}

const State* Neighbours::into_source(const std::string& alias) const { return state_in(source_, alias); }

SharedPartition Neighbours::of(const TopicPartition& source, const LinkPosition& position) const {
  const ClusterTopic source_topic{position.source_cluster, source.topic, position.source_topic_id};
  const ClusterTopic target_topic{position.target_cluster, position.target_topic, position.target_topic_id};
  SharedPartition shared{.siblings = links_into(target_topic, source.partition, target_)};
  if (own_->links_into({target_topic.topic, source.partition}) != std::vector{source}) {
    add_links_into(target_topic, source.partition, flow_->source_alias, *own_, shared.siblings);
    std::erase_if(shared.siblings, [&](const OtherLink& link) {
      return link.alias == flow_->source_alias && link.source == source;
    });
  }
  // A reverse flow brings back the copies of its target's own records too, if that has lost them.
  if (topics_->is_overridden(source.topic)) {
    shared.left_out = links_into(source_topic, source.partition, source_);
    std::erase_if(shared.left_out, [&](const OtherLink& link) { return link.alias == flow_->target_alias; });
    if (const LinkProgress* own = own_->progress(source))
      shared.left_out.push_back({flow_->target_alias, source, {{.producers = own->position.left_out}}});
    return shared;
  }
  if (const State* opposite = into_source(flow_->target_alias))
    shared.left_out =
        unaware_links(target_topic, source_topic, source.partition, flow_->target_alias, *opposite);

  const LinkProgress* stored = own_->progress(source);
  const bool has_failed_back = stored != nullptr && !stored->position.failover_ranges.empty();
  for (OtherLink& link : links_into(source_topic, source.partition, source_)) {
    // That of a failback which has ended. This link goes on after all that it wrote.
    // Of a partition that the target gained, only this link has the turn.
    const bool has_turned = !link.progress.position.failover_ranges.empty() ||
                            (link.alias == flow_->target_alias && has_failed_back);
    if (link.is_promoted && has_turned) continue;
    ClusterTopic from = link.source_topic();
    if (target_topic.cluster.empty() && link.alias == flow_->target_alias) from.cluster.clear();
    if (from.is(target_topic)) {
      shared.opposite = std::move(link);
    } else {
      shared.feeders.push_back(std::move(link));
    }
  }
  const bool is_in_the_file = position.failover_ranges.empty() && is_two_way(source.topic);
  shared.is_two_way = is_in_the_file || (shared.opposite && !shared.opposite->is_promoted);
  return shared;
}

}  // namespace twinlog::mirror
