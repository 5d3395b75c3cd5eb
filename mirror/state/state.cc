#include "mirror/state/state.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

using stored::Kind;
using stored::set_or_erase;

constexpr std::string_view topic_prefix = "mm2-twinlog.";
constexpr std::string_view topic_suffix = ".internal";

LinkProgress assemble(const State::LinkRecords& records) {
  const stored::Link& link = records.position.rbegin()->second;
  std::vector<Bytes> chunks;
  std::int64_t end = 0;
  for (const stored::ChunkRange& range : link.chunks) {
    for (std::int64_t number = range.first; number < range.end; ++number) {
      const auto chunk = records.chunks.find({number, range.generation});
      // Without a chunk its records cannot be placed, and so count as a hole.
      if (chunk == records.chunks.end()) {
        chunks = {Bytes{pack_entries({{{SourceOffset{0}, TargetOffset{0}, 0}, true}})}};
      } else {
        chunks.push_back(chunk->second);
      }
    }
    end = range.end;
  }
  return {link.position, OffsetMap{end - std::ssize(chunks), chunks, link.open_chunk.view()}};
}

}  // namespace

std::string state_topic(std::string_view source_alias) {
  return fmt::format("{}{}{}", topic_prefix, source_alias, topic_suffix);
}

std::optional<std::string> state_topic_alias(std::string_view topic) {
  if (!topic.starts_with(topic_prefix)) return std::nullopt;
  topic.remove_prefix(topic_prefix.size());
  if (!topic.ends_with(topic_suffix)) return std::nullopt;
  topic.remove_suffix(topic_suffix.size());
  return std::string{topic};
}

void State::apply(const records::Record& record) {
  const std::optional<stored::Key> key = stored::decode_key(record);
  if (!key) {
    if (record.value) last_foreign_ = record.offset;
    return;
  }
  const WriteVersion version = WriteVersion::of(record);
  if (!write_order_.admit(record, version)) return;
  try {
    apply(*key, record, version);
    if (const auto earlier = damaged_.find(*record.key); earlier != damaged_.end()) damaged_.erase(earlier);
  } catch (const Error&) {
    damaged_[std::string{*record.key}] = record.offset;
  }
}

void State::note_damage(Offset offset) { damaged_[""] = offset; }

void State::apply(const stored::Key& key, const records::Record& record, WriteVersion version) {
  switch (key.kind) {
    case Kind::origin: source_cluster_ = record.value.value_or(""); break;
    case Kind::progress:
    case Kind::chunk: apply_to_link(key, record); break;
    case Kind::our_commit: set_or_erase(our_commits_, {key.group, key.partition}, record.value); break;
    case Kind::our_configs: set_or_erase(our_configs_, key.partition.topic, record.value); break;
    case Kind::synced_topic: set_or_erase(synced_topics_, key.partition.topic, record.value); break;
    case Kind::claim: apply_claim(key, record.value); break;
    default:
      if (!reports_.apply(key, record) && !switches_.apply(key, record) && !standby_.apply(key, record) &&
          !gateways_.apply(key, record))
        commands_.apply(key, record, version);
  }
  if (const LinkProgress* seed = key.kind == Kind::seed ? find_in(commands_.seeds, key.partition) : nullptr)
    source_topics_[seed->position.target_topic].insert(key.partition.topic);
}

void State::apply_to_link(const stored::Key& key, const records::Record& record) {
  // Maps are unpacked here only to find damage before anything changes.
  std::optional<stored::Link> position;
  if (record.value && key.kind == Kind::progress) position = stored::decode<stored::Link>(*record.value);
  if (record.value) {
    const bool is_empty = unpack_entries(position ? position->open_chunk.view() : *record.value).empty();
    if (is_empty && !position) throw Error(ErrorKind::malformed, "a chunk is empty");
  }
  Link& link = links_[key.partition];
  link.progress.reset();
  if (position) {
    source_topics_[position->position.target_topic].insert(key.partition.topic);
    link.records.position[key.generation] = std::move(*position);
    link.entry = record.offset;
    link.stored_at = record.timestamp;
  } else if (record.value) {
    link.records.chunks[{key.number, key.generation}] = Bytes{std::string{*record.value}};
  } else if (key.kind == Kind::chunk) {
    link.records.chunks.erase({key.number, key.generation});
  } else if (const auto removed = link.records.position.extract(key.generation);
             removed && link.records.position.empty() && key.partition.partition == 0) {
    const std::string& target = removed.mapped().position.target_topic;
    if (source_topics_[target].erase(key.partition.topic); source_topics_[target].empty())
      source_topics_.erase(target);
  }
  if (link.records.position.empty() && link.records.chunks.empty()) links_.erase(key.partition);
}

void State::apply_claim(const stored::Key& key, std::optional<std::string_view> value) {
  const auto slot = static_cast<std::size_t>(key.partition.partition);
  if (slot >= claims_.size())
    throw Error(ErrorKind::malformed, "a claim names the slot {}", key.partition.partition);
  std::vector<Claim>& claims = claims_[slot];
  const auto has_key = [&](const Claim& claim) {
    return claim.generation == key.generation && claim.claimant.value == key.number;
  };
  if (!value) {
    std::erase_if(claims, has_key);
  } else if (std::ranges::none_of(claims, has_key)) {
    Claim& claim = claims.emplace_back(stored::decode<Claim>(*value));
    claim.generation = key.generation;
    claim.claimant = Incarnation{key.number};
  }
}

const LinkProgress* State::progress(const TopicPartition& source) const {
  const LinkProgress* stored = stored_progress(source);
  const LinkProgress* seed = seed_beyond(source, stored);
  return seed != nullptr ? seed : stored;
}

const LinkPosition* State::position(const TopicPartition& source) const {
  if (commands_.seeds.contains(source)) return &progress(source)->position;
  const LinkRecords* records = records_of(source);
  if (records == nullptr || records->position.empty()) return nullptr;
  return &records->position.rbegin()->second.position;
}

const LinkProgress* State::seed_beyond(const TopicPartition& source, const LinkProgress* progress) const {
  const LinkProgress* seed = find_in(commands_.seeds, source);
  const bool is_newer = seed != nullptr && (progress == nullptr ||
                                            progress->position.applied_reset < seed->position.applied_reset);
  return is_newer ? seed : nullptr;
}

std::set<TopicPartition> State::links() const {
  std::set<TopicPartition> sources;
  for (const auto& [source, link] : links_) {
    if (!link.records.position.empty()) sources.insert(source);
  }
  for (const auto& [source, seed] : commands_.seeds) sources.insert(source);
  return sources;
}

std::vector<TopicPartition> State::links_into(const TopicPartition& target) const {
  std::vector<TopicPartition> sources;
  const std::set<std::string>* topics = find_in(source_topics_, target.topic);
  if (topics == nullptr) return sources;
  for (const std::string& topic : *topics) {
    const LinkProgress* found = progress({topic, target.partition});
    if (found != nullptr && found->position.target_topic == target.topic)
      sources.push_back({topic, target.partition});
  }
  return sources;
}

std::optional<SwitchOffsets> State::switch_offsets(const TopicPartition& source) const {
  const Promotion promotion = commands_.overrides.promotion(source.topic);
  const auto* eras = find_in(switches_.eras, source.topic);
  const TopicEra* era = eras == nullptr ? nullptr : find_in(*eras, promotion.era);
  const auto index = static_cast<std::size_t>(source.partition);
  const SwitchOffsets* stored = era != nullptr && index < era->switch_offsets.size()
                                    ? &era->switch_offsets[index]
                                    : find_in(commands_.switch_offsets, source);
  if (stored == nullptr || !stored->target_end.known()) return std::nullopt;
  SwitchOffsets at_switch = *stored;
  if (const Rescue* rescue = find_in(switches_.rescues, {Side::source, source, promotion.time}))
    at_switch.rescued_end = std::max(at_switch.rescued_end, SourceOffset{rescue->saved_end.value});
  return at_switch;
}

Timestamp State::stored_at(const TopicPartition& source) const {
  const Link* link = find_in(links_, source);
  return link == nullptr ? no_timestamp : link->stored_at;
}

bool State::may_be_outdated(const TopicPartition& source) const {
  const Link* link = find_in(links_, source);
  return link != nullptr && last_damaged() > link->entry;
}

Offset State::last_damaged() const {
  Offset last;
  for (const auto& [key, offset] : damaged_) last = std::max(last, offset);
  return last;
}

const LinkProgress* State::stored_progress(const TopicPartition& source) const {
  const auto found = links_.find(source);
  if (found == links_.end() || found->second.records.position.empty()) return nullptr;
  const Link& link = found->second;
  if (!link.progress) link.progress = assemble(link.records);
  return &*link.progress;
}

const LinkProgress* State::current_progress(const TopicPartition& source) const {
  const LinkProgress* stored = stored_progress(source);
  if (stored == nullptr || seed_beyond(source, stored) != nullptr) return nullptr;
  const bool is_holders = commands_.overrides.pauses.find(source.topic) ||
                          records_of(source)->position.rbegin()->first == holder(slot_of(source)).generation;
  const Reset* reset = last_reset(source);
  return is_holders && (reset == nullptr || reset->order <= stored->position.applied_reset) ? stored
                                                                                            : nullptr;
}

const State::LinkRecords* State::records_of(const TopicPartition& source) const {
  const auto found = links_.find(source);
  return found == links_.end() ? nullptr : &found->second.records;
}

const Reset* State::last_reset(const TopicPartition& source) const {
  return find_in(commands_.resets, source);
}

const Claim& State::holder(Slot slot) const {
  static const Claim never{.generation = Generation{0}};
  return claims(slot).empty() ? never : *std::ranges::max_element(claims(slot), {}, &Claim::generation);
}

OurCommit State::our_commit(const GroupPartition& name) const {
  const auto found = our_commits_.find(name);
  return found == our_commits_.end() ? OurCommit{} : found->second;
}

SyncedTopic State::synced_topic(const std::string& topic) const {
  const SyncedTopic* found = find_in(synced_topics_, topic);
  return found == nullptr ? SyncedTopic{} : *found;
}

std::set<std::string> State::synced_topics() const {
  std::set<std::string> topics;
  for (const auto& [topic, keys] : our_configs_) topics.insert(topic);
  for (const auto& [topic, synced] : synced_topics_) topics.insert(topic);
  return topics;
}

std::set<std::string> State::our_configs(const std::string& topic) const {
  const auto found = our_configs_.find(topic);
  if (found == our_configs_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

}  // namespace twinlog::mirror
