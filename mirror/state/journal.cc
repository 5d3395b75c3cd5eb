#include "mirror/state/journal.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

using stored::Kind;

stored::Key chunk_key(const TopicPartition& source, std::int64_t number, Generation generation) {
  return {Kind::chunk, source, {}, number, generation};
}

stored::Key progress_key(const TopicPartition& source, Generation generation) {
  return {Kind::progress, source, {}, 0, generation};
}

std::string claim_key(Slot slot, const Claim& claim) {
  return stored::encode_key({Kind::claim, {"", slot.value}, {}, claim.claimant.value, claim.generation});
}

std::vector<stored::ChunkRange> ranges_of(const std::map<std::int64_t, Generation>& chunks) {
  std::vector<stored::ChunkRange> ranges;
  for (const auto& [number, generation] : chunks) {
    if (ranges.empty() || ranges.back().generation != generation)
      ranges.push_back({number, number, generation});
    ranges.back().end = number + 1;
  }
  return ranges;
}

}  // namespace

void Journal::close(Slot slot) {
  slots_.erase(slot);
  std::erase_if(changed_, [slot](const auto* link) { return slot_of(link->first) == slot; });
  std::erase_if(links_, [slot](const auto& link) { return slot_of(link.first) == slot; });
  if (slot != leader_slot) return;
  our_commits_.clear();
  synced_topics_.clear();
  values_.clear();
}

const LinkProgress* Journal::progress(const TopicPartition& source) const {
  const auto found = links_.find(source);
  if (found == links_.end()) return state_->progress(source);
  const LinkProgress* seed = state_->seed_beyond(source, &found->second.progress);
  return seed != nullptr ? seed : &found->second.progress;
}

bool Journal::has_new_seed(const TopicPartition& source) const {
  const LinkProgress* seed = find_in(state_->commands().seeds, source);
  return seed != nullptr && seed == progress(source);
}

const Reset* Journal::pending_reset(const TopicPartition& source) const {
  const Reset* reset = state_->last_reset(source);
  if (reset == nullptr) return nullptr;
  const LinkProgress* link = progress(source);
  return link == nullptr || reset->order > link->position.applied_reset ? reset : nullptr;
}

LinkProgress& Journal::edit_progress(const TopicPartition& source) {
  auto found = links_.find(source);
  if (found == links_.end()) found = links_.emplace(source, adopt(source)).first;
  if (!std::exchange(found->second.has_changed, true)) changed_.push_back(&*found);
  return found->second.progress;
}

Journal::Link Journal::adopt(const TopicPartition& source) const {
  const Generation own = slots_.at(slot_of(source));
  Link link;
  const State::LinkRecords* records = state_->records_of(source);
  if (records == nullptr) return link;
  if (const LinkProgress* progress = state_->progress(source)) {
    link.progress = *progress;
    for (const auto& [first, end, generation] : records->position.rbegin()->second.chunks) {
      for (std::int64_t number = first; number < end; ++number) link.chunks[number] = generation;
    }
  }
  for (const auto& [generation, position] : records->position) {
    if (generation < own) link.obsolete.push_back(progress_key(source, generation));
  }
  for (const auto& [name, bytes] : records->chunks) {
    const auto [number, generation] = name;
    const auto named = link.chunks.find(number);
    if (generation < own && (named == link.chunks.end() || named->second != generation)) {
      link.obsolete.push_back(chunk_key(source, number, generation));
    }
  }
  return link;
}

void Journal::write_link(const TopicPartition& source, Link& link, std::vector<client::Message>& messages) {
  const Generation own = slots_.at(slot_of(source));
  link.has_changed = false;
  OffsetMap& map = link.progress.map;
  const std::int64_t first_new = map.take_first_new_chunk();
  std::erase_if(link.chunks, [&](const auto& chunk) {
    const auto [number, generation] = chunk;
    if (number >= map.first_chunk() && number < first_new) return false;
    const bool is_overwritten = generation == own && number >= first_new && number < map.end_chunk();
    if (!is_overwritten) link.obsolete.push_back(chunk_key(source, number, generation));
    return true;
  });
  // Progress names its chunks, so new ones go before it and unused ones are removed after it.
  for (std::int64_t number = first_new; number < map.end_chunk(); ++number) {
    link.chunks[number] = own;
    messages.push_back({encode_key(chunk_key(source, number, own)), std::string{map.chunk(number).view()}});
  }
  const stored::Link value{link.progress.position, ranges_of(link.chunks), Bytes{map.open_chunk()}};
  messages.push_back({encode_key(progress_key(source, own)), stored::encode(value)});
  for (const stored::Key& key : std::exchange(link.obsolete, {})) messages.push_back({encode_key(key)});
}

std::vector<client::Message> Journal::take_link_progress() {
  std::vector<client::Message> messages;
  for (auto* link : std::exchange(changed_, {})) write_link(link->first, link->second, messages);
  return messages;
}

void Journal::roll_back() {
  links_.clear();
  changed_.clear();
}

void Journal::claim(Slot slot, const Claim& claim) {
  in_order_.push_back({claim_key(slot, claim), stored::encode(claim)});
}

void Journal::drop_beaten_claims(Slot slot) {
  for (const Claim& claim : state_->claims(slot)) {
    if (claim != state_->holder(slot)) in_order_.push_back({claim_key(slot, claim)});
  }
}

void Journal::set_source_cluster(const std::string& id) {
  if (state_->source_cluster() != id) values_[stored::encode_key({Kind::origin})] = id;
}

bool Journal::forget_if_erased(const TopicPartition& source) {
  const Link* link = find_in(links_, source);
  if ((link != nullptr && link->has_changed) || state_->records_of(source) != nullptr) return false;
  links_.erase(source);
  return true;
}

void Journal::erase_link(const TopicPartition& source) {
  if (const auto found = links_.find(source); found != links_.end()) {
    if (found->second.has_changed) std::erase(changed_, &*found);
    links_.erase(found);
  }
  // Orders go first, or a crash would leave them to be obeyed again.
  for (client::Message& message : state_record::forget_link(source, state_->commands()))
    note(std::move(message));
  if (const State::LinkRecords* records = state_->records_of(source)) {
    for (const auto& [generation, link] : records->position)
      note({encode_key(progress_key(source, generation))});
    for (const auto& [name, bytes] : records->chunks)
      note({encode_key(chunk_key(source, name.first, name.second))});
  }
  const Reports& reports = state_->reports();
  if (state_->commands().stalls.contains(source)) note(state_record::stall(source, std::nullopt));
  if (state_->commands().switch_offsets.contains(source)) note(state_record::no_switch_offsets(source));
  if (reports.verifications.contains(source)) note(state_record::verification(source, std::nullopt));
  if (reports.source_ends.contains(source)) note(state_record::source_end(source, std::nullopt));
}

OurCommit Journal::our_commit(const GroupPartition& name) const {
  const auto found = our_commits_.find(name);
  return found == our_commits_.end() ? state_->our_commit(name) : found->second;
}

void Journal::set_our_commit(const GroupPartition& name, OurCommit commit) {
  if (our_commit(name) == commit) return;
  our_commits_[name] = commit;
  values_[stored::encode_key({Kind::our_commit, name.partition, name.group})] = stored::encode(commit);
}

void Journal::erase_our_commit(const GroupPartition& name) {
  our_commits_.erase(name);
  values_[stored::encode_key({Kind::our_commit, name.partition, name.group})].reset();
}

SyncedTopic Journal::synced_topic(const std::string& topic) const {
  const SyncedTopic* changed = find_in(synced_topics_, topic);
  return changed == nullptr ? state_->synced_topic(topic) : *changed;
}

void Journal::set_synced_topic(const std::string& topic, const SyncedTopic& synced) {
  if (synced_topic(topic) == synced) return;
  synced_topics_[topic] = synced;
  values_[stored::encode_key({Kind::synced_topic, {topic}})] = stored::encode(synced);
}

void Journal::erase_synced_topic(const std::string& topic) {
  synced_topics_.erase(topic);
  for (const Kind kind : {Kind::our_configs, Kind::synced_topic})
    values_[stored::encode_key({kind, {topic}})].reset();
}

std::vector<client::Message> Journal::take_notes() {
  std::vector<client::Message> messages = std::exchange(in_order_, {});
  for (const auto& [key, value] : std::exchange(values_, {})) messages.push_back({key, value});
  return messages;
}

}  // namespace twinlog::mirror
