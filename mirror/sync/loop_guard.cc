#include "mirror/sync/loop_guard.h"

#include <algorithm>

#include "mirror/sync/origin_rules.h"
#include "mirror/sync/topic_samples.h"

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

bool has_topic(const client::TopicLayouts& topics, const std::string& name) {
  const client::TopicLayout* layout = find_in(topics, name);
  return layout != nullptr && layout->error != ErrorCode::unknown_topic_or_partition &&
         layout->error != ErrorCode::topic_authorization_failed &&
         layout->error != ErrorCode::invalid_topic_exception;
}

bool hides_topic(const client::TopicLayouts& topics, const std::string& name) {
  const client::TopicLayout* layout = find_in(topics, name);
  return layout != nullptr && layout->error == ErrorCode::topic_authorization_failed;
}

// The topics that a mirror from `alias` leaves on its target. A flow that only emits heartbeats leaves none.
std::vector<std::string> traces_of(const std::string& alias, Naming naming) {
  naming.source = alias;
  return {state_topic(alias), naming.checkpoints_topic()};
}

// The name that an earlier Twinlog or MirrorMaker 2 has given the topic's copy, if that is known.
const std::string* stored_target(const FlowContext& flow, const std::string& topic) {
  const LinkProgress* progress = flow.state().progress({topic, 0});
  return progress == nullptr ? nullptr : &progress->position.target_topic;
}

// Whether the flow has copied the topic as its file says, and not only for a failback.
bool was_copied(const FlowContext& flow, const std::string& topic) {
  const std::string* stored = stored_target(flow, topic);
  return stored != nullptr && *stored == flow.topics.target_topic(topic);
}

Task<> keep_old_names(FlowContext& flow, const std::vector<std::string>& topics) {
  TopicPolicy& policy = flow.topics;
  std::set<std::string> kept;
  std::map<std::string, std::string> unsure;
  std::vector<std::string> names;
  for (const std::string& topic : topics) {
    const std::optional<std::string> old = policy.old_target_topic(topic);
    if (!old) continue;
    if (const std::string* stored = stored_target(flow, topic)) {
      if (*stored == *old) kept.insert(topic);
    } else {
      names.push_back(unsure[topic] = *old);
    }
  }
  if (!names.empty()) {
    const client::TopicLayouts target = co_await flow.target_admin.describe(names);
    for (const auto& [topic, old] : unsure) {
      if (has_topic(target, old)) kept.insert(topic);
    }
  }
  policy.evidence.old_names = std::move(kept);
}

// The state says which topics were copied, and their copies what they hold.
Task<> learn_from_target(FlowContext& flow, const client::TopicLayouts& target) {
  TopicPolicy& policy = flow.topics;
  std::vector<std::string> topics;
  for (const TopicPartition& link : flow.state().links()) {
    if (link.partition == 0) topics.push_back(link.topic);
  }
  for (const std::string& topic : topics) {
    const std::string* stored = stored_target(flow, topic);
    if (stored == nullptr || !policy.naming.may_be_mirrors(topic) || policy.evidence.contents.contains(topic))
      continue;
    const std::vector<std::string> copy{*stored};
    const SamplePlaces places = co_await find_sample_places(flow.target_admin, target, copy);
    if (places.empty()) continue;
    std::optional<bool> is_mirrors = false;
    if (const auto& place = places.begin()->second)
      is_mirrors = co_await holds_mirror_records(flow.target_admin, *place);
    if (is_mirrors) policy.evidence.contents[topic] = {.is_users = !*is_mirrors};
  }
  co_await keep_old_names(flow, topics);
  for (const std::string& topic : topics) {
    if (policy.naming.is_cycle(topic) && was_copied(flow, topic))
      policy.evidence.origins[topic] = {TopicOrigin::Kind::own};
  }
}

class OriginResolver {
 public:
  OriginResolver(FlowContext& flow, const client::TopicLayouts& source)
      : flow_(&flow), policy_(&flow.topics), source_(&source) {}

  // What is learnt of a topic holds for as long as its id does, so a refresh usually asks nothing.
  Task<> run() {
    co_await sort_lookalikes();
    std::vector<std::string> topics;
    for (const auto& entry : *source_) topics.push_back(entry.first);
    co_await keep_old_names(*flow_, topics);
    co_await find_aliases_of_target();
    std::set<std::string> accepted;
    for (const std::string& topic : topics) {
      if (!policy_->wants(topic) || policy_->is_routed(topic)) continue;
      accepted.insert(topic);
      note_if_suspect(topic);
    }
    if (!suspects_.empty()) co_await decide_suspects();

    policy_->evidence.is_one_cluster = is_one_cluster();
    std::erase_if(accepted, [&](const std::string& topic) {
      const TopicOrigin* origin = find_in(origins_, topic);
      return policy_->is_overridden(topic) || (origin != nullptr && origin->kind != TopicOrigin::Kind::own);
    });
    for (auto& [topic, loop] :
         find_loops(accepted, policy_->evidence.is_one_cluster, flow_->settings, *policy_))
      origins_[topic] = std::move(loop);
    // A topic that the source has lost may still be failed over.
    for (const TopicPartition& link : flow_->state().links()) {
      if (!source_->contains(link.topic) && naming().is_cycle(link.topic) && was_copied(*flow_, link.topic))
        origins_[link.topic] = {TopicOrigin::Kind::own};
    }
    policy_->evidence.origins = std::move(origins_);
  }

 private:
  [[nodiscard]] const Naming& naming() const { return policy_->naming; }

  [[nodiscard]] bool is_one_cluster() const {
    if (flow_->source_admin.id() != flow_->target_admin.id()) return false;
    // Clusters made from one image share their id, but not their topics' ids.
    const client::TopicLayout* ours = find_in(*source_, flow_->store.partition().topic);
    return ours != nullptr ? ours->id == flow_->store.topic_id()
                           : flow_->source_admin.brokers() == flow_->target_admin.brokers();
  }

  [[nodiscard]] bool has_traces(const std::string& alias) const {
    return std::ranges::any_of(traces_of(alias, naming()),
                               [&](const std::string& name) { return has_topic(*source_, name); });
  }

  // Tells users' topics from heartbeats and checkpoints that have such names.
  Task<> sort_lookalikes() {
    std::map<std::string, TopicContents> contents;
    std::vector<std::string> unknown;
    for (const auto& [topic, layout] : *source_) {
      if (!naming().may_be_mirrors(topic) || !policy_->is_selected(topic)) continue;
      const TopicContents* known = find_in(policy_->evidence.contents, topic);
      if (known != nullptr && known->is_certain && known->id == layout.id) {
        contents[topic] = *known;
      } else {
        unknown.push_back(topic);
      }
    }
    const SamplePlaces places = co_await find_sample_places(flow_->source, *source_, unknown);
    for (const std::string& topic : unknown) {
      std::optional<bool> is_mirrors;
      if (const auto* place = find_in(places, topic); place != nullptr && *place)
        is_mirrors = co_await holds_mirror_records(flow_->source, **place);
      const bool is_likely_users = naming().is_heartbeats(topic)
                                       ? !has_traces(topic.substr(0, topic.find(naming().separator)))
                                       : policy_->filter.names(topic) || was_copied(*flow_, topic);
      contents[topic] = {source_->at(topic).id, is_mirrors ? !*is_mirrors : is_likely_users,
                         is_mirrors.has_value()};
    }
    policy_->evidence.contents = std::move(contents);
  }

  // The source's state topics name the clusters that it mirrors from, whatever their aliases.
  Task<> find_aliases_of_target() {
    aliases_ = {naming().target};
    if (flow_->source_admin.id() == flow_->target_admin.id() || naming().separator.empty()) co_return;
    for (const auto& entry : *source_) {
      const std::optional<std::string> alias = state_topic_alias(entry.first);
      if (!alias || *alias == naming().target || !has_wanted_topic_of(*alias)) continue;
      const std::pair name{*alias, entry.second.id};
      if (policy_->evidence.upstream_clusters[name].empty()) {
        const State* state = co_await state_of(*alias);
        // If it is not ours to read, the bound on names still holds.
        policy_->evidence.upstream_clusters[name] = state == nullptr ? "unknown" : state->source_cluster();
      }
      if (policy_->evidence.upstream_clusters[name] == flow_->target_admin.id()) aliases_.push_back(*alias);
    }
  }

  [[nodiscard]] bool has_wanted_topic_of(const std::string& alias) const {
    const std::string prefix = alias + naming().separator;
    for (auto topic = source_->lower_bound(prefix);
         topic != source_->end() && topic->first.starts_with(prefix); ++topic) {
      if (policy_->wants(topic->first) && policy_->target_topic(topic->first) != topic->first) return true;
    }
    return false;
  }

  // Null if there is none, or it may not be read.
  Task<const State*> state_of(const std::string& alias) {
    if (!has_topic(*source_, state_topic(alias))) co_return nullptr;
    co_await flow_->neighbours.read_source(began_);
    const InboundFlows::Flow* flow = find_in(flow_->neighbours.on_source().flows(), alias);
    co_return flow == nullptr || !flow->failure.empty() ? nullptr : flow_->neighbours.into_source(alias);
  }

  void note_if_suspect(const std::string& topic) {
    for (const std::string& alias : aliases_) {
      const bool is_own_alias = alias == naming().target;
      const std::optional<Upstream> upstream = naming().upstream(topic, alias);
      if (!upstream || (is_own_alias ? !naming().is_cycle(topic)
                                     : !upstream->hops.empty() || policy_->is_overridden(topic)))
        continue;
      const TopicOrigin* known = find_in(policy_->evidence.origins, topic);
      if (policy_->is_heartbeats(topic)) {
        origins_[topic] = decide_origin({.is_in_progress = true}, *upstream, flow_->settings);
      } else if (known != nullptr && known->is_certain() && known->id == source_->at(topic).id) {
        origins_[topic] = *known;
      } else {
        suspects_[topic] = *upstream;
      }
      return;
    }
  }

  // The offset-syncs topic that a mirror from the target keeps there, by the alias of the site that it feeds.
  [[nodiscard]] std::string syncs_on_target(const Upstream& upstream) const {
    Naming outward = naming();
    outward.target = upstream.hops.empty() ? naming().source : upstream.hops.back();
    return outward.offset_syncs_topic(false);
  }

  Task<> decide_suspects() {
    std::vector<std::string> topics;
    std::set<std::string> on_target;
    std::set<std::string> on_source;
    for (const auto& [topic, upstream] : suspects_) {
      topics.push_back(topic);
      on_target.insert({upstream.original, syncs_on_target(upstream)});
      on_source.insert(state_topic(upstream.first_alias()));
    }
    // A mirror stores its progress before its first record, so these are asked for before that is read.
    const SamplePlaces places = co_await find_sample_places(flow_->source, *source_, topics);
    began_ = steady_now();
    const std::vector<std::string> target_names{on_target.begin(), on_target.end()};
    const std::vector<std::string> source_names{on_source.begin(), on_source.end()};
    const client::TopicLayouts target = co_await flow_->target_admin.describe(target_names);
    const client::TopicLayouts traces = co_await flow_->source_admin.describe(source_names);
    for (const auto& entry : suspects_) {
      const std::string& topic = entry.first;
      const Upstream& upstream = entry.second;
      OriginFacts facts = facts_of(topic, upstream, target, traces);
      const auto* place = find_in(places, topic);
      if (place != nullptr && !*place) facts.contents = OriginFacts::Contents::empty;
      const bool awaits_records = facts.contents == OriginFacts::Contents::empty;
      if (upstream.hops.empty() && !facts.is_copied_already && !awaits_records)
        co_await add_progress(topic, upstream, facts);
      if (needs_contents(facts) && place != nullptr) {
        const auto is_copy =
            co_await is_copy_of(flow_->source, **place, flow_->target_admin, upstream.original);
        if (is_copy)
          facts.contents = *is_copy ? OriginFacts::Contents::same : OriginFacts::Contents::different;
      }
      origins_[topic] = decide_origin(facts, upstream, flow_->settings);
      origins_[topic].id = source_->at(topic).id;
    }
  }

  [[nodiscard]] OriginFacts facts_of(const std::string& topic, const Upstream& upstream,
                                     const client::TopicLayouts& target,
                                     const client::TopicLayouts& traces) const {
    using Original = OriginFacts::Original;
    const std::string beats =
        topic.substr(0, topic.size() - upstream.original.size()) + std::string{heartbeats_topic};
    OriginFacts facts{.is_copied_already = was_copied(*flow_, topic),
                      .is_named = policy_->filter.names(topic)};
    if (has_topic(target, upstream.original)) facts.original = Original::present;
    if (hides_topic(target, upstream.original)) facts.original = Original::hidden;
    const bool is_fed = has_traces(upstream.first_alias());
    const bool syncs_are_ours = upstream.hops.empty() && flow_->settings.offset_syncs_on_target;
    facts.has_mirror = (is_fed && upstream.hops.empty()) ||
                       (!syncs_are_ours && has_topic(target, syncs_on_target(upstream))) ||
                       (has_topic(*source_, beats) && policy_->is_heartbeats(beats));
    facts.may_have_mirror = is_fed || hides_topic(traces, state_topic(upstream.first_alias()));
    return facts;
  }

  Task<> add_progress(const std::string& topic, const Upstream& upstream, OriginFacts& facts) {
    const State* state = co_await state_of(upstream.alias);
    facts.has_state = facts.has_progress = state != nullptr;
    facts.is_in_progress = state != nullptr && !state->links_into({topic, 0}).empty();
    const std::string offsets = fmt::format("mm2-offsets.{}.internal", upstream.alias);
    if (facts.is_in_progress || !has_topic(*source_, offsets)) co_return;
    if (!positions_.contains(upstream.alias)) {
      std::optional<Mm2Offsets>& read = positions_[upstream.alias];
      read.emplace(flow_->source_admin, offsets, FlowSettings{}.connector_name, upstream.alias);
      try {
        co_await read->read();
      } catch (const Error& failure) {
        if (!failure.is(ErrorKind::kafka) || client::is_retriable(failure)) throw;
        read.reset();
      }
    }
    const std::optional<Mm2Offsets>& positions = positions_.at(upstream.alias);
    if (!positions) co_return;
    facts.has_progress = true;
    for (std::int32_t index = 0; index < std::ssize(source_->at(topic).leaders); ++index)
      facts.is_in_progress = facts.is_in_progress || positions->find({upstream.original, index}) != nullptr;
  }

  FlowContext* flow_;
  TopicPolicy* policy_;
  const client::TopicLayouts* source_;
  Instant began_ = steady_now();
  std::vector<std::string> aliases_;  // The target's, on the source.
  std::map<std::string, Upstream> suspects_;
  std::map<std::string, TopicOrigin> origins_;
  std::map<std::string, std::optional<Mm2Offsets>> positions_;  // By alias; nothing if it may not be read.
};

}  // namespace

Task<> learn_origins(FlowContext& flow, const client::TopicLayouts* source,
                     const client::TopicLayouts& target) {
  if (source == nullptr) {
    co_await learn_from_target(flow, target);
  } else {
    co_await learn_origins(flow, *source);
  }
}

Task<> learn_origins(FlowContext& flow, const client::TopicLayouts& source) {
  if (flow.target_admin.id().empty()) co_await flow.target_admin.describe_brokers();
  if (flow.source_admin.id().empty()) co_await flow.source_admin.describe_brokers();
  OriginResolver offsets{flow, source};
  co_await offsets.run();
}

}  // namespace twinlog::mirror
