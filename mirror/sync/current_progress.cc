#include "mirror/sync/current_progress.h"

#include "common/client/offsets.h"
#include "mirror/link/echo_rules.h"

namespace twinlog::mirror {

Task<CurrentProgress> CurrentProgress::look(FlowContext& flow) {
  const client::TopicLayouts source = co_await flow.source_admin.describe_all();
  std::map<std::string, std::string> copies;
  std::vector<std::string> names;
  for (const auto& [name, layout] : source) {
    if (layout.error != protocol::ErrorCode::none || flow.topics.judge(name) != TopicVerdict::copied)
      continue;
    names.push_back(copies[name] = flow.topics.target_topic(name));
  }
  const client::TopicLayouts target = co_await flow.target_admin.describe(names);
  co_await flow.store.follow();

  CurrentProgress all_progress{flow.state()};
  for (const auto& [name, copy] : copies) {
    if (target.at(copy).error != protocol::ErrorCode::none) {
      all_progress.lacks_a_copy_ = true;
      continue;
    }
    all_progress.sources_.emplace(copy, name);
    all_progress.topics_[name] = {{.source_cluster = flow.source_admin.id(),
                                   .source_topic_id = source.at(name).id,
                                   .target_topic = copy,
                                   .target_topic_id = target.at(copy).id,
                                   .target_cluster = flow.target_admin.id()},
                                  static_cast<std::int32_t>(source.at(name).leaders.size())};
  }
  co_await all_progress.find_ended_epochs(flow.target_admin, target);
  std::vector<OffsetTranslator::Link> links;
  for (const auto& [name, topic] : all_progress.topics_) {
    for (std::int32_t partition = 0; partition < topic.partitions; ++partition) {
      if (!OffsetTranslator::could_be_shared(flow, {name, partition}, topic.offsets.target_topic)) continue;
      links.push_back({{name, partition}, topic.offsets.identities()});
      const LinkProgress* progress = flow.state().current_progress({name, partition});
      all_progress.others_ends_[{name, partition}] =
          progress != nullptr ? progress->position.others_end : TargetOffset{};
    }
  }
  all_progress.translator_ = co_await OffsetTranslator::look(flow, std::move(links), Contact::both_sites);
  co_return all_progress;
}

Task<> CurrentProgress::find_ended_epochs(client::Cluster& target, const client::TopicLayouts& layouts) {
  std::map<TopicPartition, LeaderEpoch> asked;
  for (const auto& [name, topic] : topics_) {
    const std::string& copy = topic.offsets.target_topic;
    for (std::int32_t partition = 0; const LeaderEpoch now : layouts.at(copy).epochs) {
      const TopicPartition source{name, partition++};
      const LinkPosition* position = state_->position(source);
      if (position == nullptr || !position->target_epoch.known() || position->target_epoch >= now) continue;
      ended_epochs_[source].epoch = position->target_epoch;
      // Of several links into one partition, the earliest epoch has the earliest end.
      LeaderEpoch& earliest = asked.try_emplace({copy, source.partition}, now).first->second;
      earliest = std::min(earliest, position->target_epoch);
    }
  }
  const client::ListedOffsets ends = co_await client::list_epoch_ends(target, std::move(asked));
  for (auto& [source, ended] : ended_epochs_) {
    const client::ListedOffset& end =
        ends.at({topics_.at(source.topic).offsets.target_topic, source.partition});
    ended.end = TargetOffset{end.failure ? 0 : end.offset.value};
  }
}

// A link notices such a loss only when it next starts.
bool CurrentProgress::may_have_lost_copies(const TopicPartition& source, const LinkPosition& position) const {
  const EndedEpoch* ended = find_in(ended_epochs_, source);
  return ended != nullptr && ended->epoch == position.target_epoch && ended->end.known() &&
         ended->end < position.target;
}

const LinkProgress* CurrentProgress::find(const TopicPartition& source) const {
  const auto topic = topics_.find(source.topic);
  // Of a partition that was added since the look, the translator does not know the other writers.
  if (topic == topics_.end() || source.partition >= topic->second.partitions) return nullptr;
  const LinkProgress* progress = state_->current_progress(source);
  if (progress == nullptr || !is_same_pair(progress->position, topic->second.offsets)) return nullptr;
  const LinkPosition& position = progress->position;
  return may_have_lost_copies(source, position) || may_have_gained_writers(source, position) ? nullptr
                                                                                             : progress;
}

// The progress is newer than the translator, if a site has been slow to respond since the look.
bool CurrentProgress::may_have_gained_writers(const TopicPartition& source,
                                              const LinkPosition& position) const {
  const TargetOffset* others_end = find_in(others_ends_, source);
  if (others_end == nullptr || translator_.is_shared(source)) return false;
  const bool is_old = steady_now() - looked_ > announcement_time / 2;
  return position.others_end != *others_end || (is_old && position.checked < position.target);
}

std::optional<TopicPartition> CurrentProgress::source_of(const TopicPartition& target) const {
  if (sources_.count(target.topic) != 1) return std::nullopt;
  const TopicPartition source{sources_.find(target.topic)->second, target.partition};
  return translator_.is_shared(source) ? std::nullopt : std::optional{source};
}

bool CurrentProgress::are_complete() const {
  for (const auto& [name, topic] : topics_) {
    for (std::int32_t partition = 0; partition < topic.partitions; ++partition) {
      if (find({name, partition}) == nullptr) return false;
    }
  }
  return !lacks_a_copy_;
}

}  // namespace twinlog::mirror
