#include "mirror/state/state.h"

#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"

namespace twinlog::mirror {
namespace {

constexpr std::string_view topic_prefix = "mm2-twinlog.";
constexpr std::string_view topic_suffix = ".internal";

constexpr std::int16_t format_version = 1;
constexpr protocol::Format format{.version = format_version, .flexible = true};

enum class Kind : std::int8_t {
  origin = 1,
  progress = 2,
  chunk = 3,
  our_commit = 4,
  our_configs = 5,
  reset = 6
};

// One layout serves every kind, which leaves the fields that it has no use for empty.
struct Key {
  Kind kind{};
  TopicPartition partition;
  std::string group;
  std::int64_t chunk = 0;

  static void fields(auto& m, auto& field) {
    field(m.kind);
    field(m.partition.topic);
    field(m.partition.partition);
    field(m.group);
    field(m.chunk);
  }
};

struct StoredProgress {
  Progress progress;
  std::int64_t first_chunk = 0;
  std::int64_t end_chunk = 0;
  Bytes open_chunk;

  static void fields(auto& m, auto& field) {
    field(m.progress);
    field(m.first_chunk);
    field(m.end_chunk);
    field(m.open_chunk);
  }
};

std::string encode_key(const Key& key) {
  return protocol::encode(format_version, format) + protocol::encode(key, format);
}

template <class T>
T decode(std::string_view bytes) {
  return protocol::decode<T>(Bytes{std::string{bytes}}, format);
}

Key decode_key(const records::Record& record) {
  BinaryReader reader{record.key.value_or("")};
  const auto version = reader.big_endian<std::int16_t>();
  if (version != format_version) {
    throw Error(
        "the record at offset {} has format {}, and this Twinlog reads format {}; use the release that wrote "
        "it",
        record.offset.value, version, format_version);
  }
  return decode<Key>(reader.rest());
}

template <class Map>
void set_or_erase(Map& map, const typename Map::key_type& key, std::optional<std::string_view> value) {
  if (value) {
    map[key] = decode<typename Map::mapped_type>(*value);
  } else {
    map.erase(key);
  }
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

void State::load(const records::Record& record) {
  const Key key = decode_key(record);
  switch (key.kind) {
    case Kind::origin: source_cluster_ = record.value.value_or(""); break;
    case Kind::progress: loading_[key.partition].progress = record.value; break;
    case Kind::chunk:
      if (record.value) {
        loading_[key.partition].chunks[key.chunk] = *record.value;
      } else {
        loading_[key.partition].chunks.erase(key.chunk);
      }
      break;
    case Kind::our_commit: set_or_erase(our_commits_, {key.group, key.partition}, record.value); break;
    case Kind::our_configs: {
      const auto keys =
          record.value ? decode<std::vector<std::string>>(*record.value) : std::vector<std::string>{};
      our_configs_[key.partition.topic] = {keys.begin(), keys.end()};
      break;
    }
    case Kind::reset: follow(record); break;
  }
}

bool State::follow(const records::Record& record) {
  const Key key = decode_key(record);
  if (key.kind != Kind::reset) return false;
  set_or_erase(resets_, key.partition, record.value);
  if (record.value) resets_[key.partition].order = record.offset;
  return true;
}

void State::finish_loading() {
  for (auto& [source, loaded] : std::exchange(loading_, {})) {
    if (!loaded.progress) continue;
    auto stored = decode<StoredProgress>(*loaded.progress);
    std::vector<std::string> chunks;
    for (std::int64_t number = stored.first_chunk; number < stored.end_chunk; ++number) {
      const auto chunk = loaded.chunks.find(number);
      // Without a chunk its records cannot be placed, and so count as a hole.
      if (chunk == loaded.chunks.end()) {
        chunks = {pack_entries({{{SourceOffset{0}, TargetOffset{0}, 0}, true}})};
      } else {
        chunks.push_back(std::move(chunk->second));
      }
    }
    OffsetMap map{stored.end_chunk - std::ssize(chunks), chunks, stored.open_chunk.view()};
    links_[source] = {{std::move(stored.progress), std::move(map)}, stored.first_chunk, stored.end_chunk};
  }
}

const Ledger* State::ledger(const TopicPartition& source) const {
  const auto found = links_.find(source);
  return found == links_.end() ? nullptr : &found->second.ledger;
}

const Reset* State::pending_reset(const TopicPartition& source) const {
  const auto found = resets_.find(source);
  if (found == resets_.end()) return nullptr;
  const Ledger* link = ledger(source);
  return link == nullptr || found->second.order > link->progress.applied_reset ? &found->second : nullptr;
}

Ledger& State::edit_ledger(const TopicPartition& source) {
  changed_links_.insert(source);
  return links_[source].ledger;
}

void State::set_source_cluster(const std::string& id) {
  if (std::exchange(source_cluster_, id) != id) changed_values_[encode_key({Kind::origin})] = id;
}

OurCommit State::our_commit(const GroupPartition& name) const {
  const auto found = our_commits_.find(name);
  return found == our_commits_.end() ? OurCommit{} : found->second;
}

void State::set_our_commit(const GroupPartition& name, OurCommit commit) {
  if (std::exchange(our_commits_[name], commit) == commit) return;
  changed_values_[encode_key({Kind::our_commit, name.partition, name.group})] =
      protocol::encode(commit, format);
}

std::set<std::string> State::our_configs(const std::string& topic) const {
  const auto found = our_configs_.find(topic);
  return found == our_configs_.end() ? std::set<std::string>{} : found->second;
}

void State::set_our_configs(const std::string& topic, const std::set<std::string>& keys) {
  if (std::exchange(our_configs_[topic], keys) == keys) return;
  changed_values_[encode_key({Kind::our_configs, {topic}})] =
      protocol::encode(std::vector<std::string>{keys.begin(), keys.end()}, format);
}

void State::write_link(const TopicPartition& source, Link& link, std::vector<client::Message>& messages) {
  OffsetMap& map = link.ledger.map;
  const auto chunk_key = [&](std::int64_t number) { return encode_key({Kind::chunk, source, {}, number}); };
  // Progress names its chunks, so new ones go before it and unused ones are removed after it.
  for (std::int64_t number = map.take_first_new_chunk(); number < map.end_chunk(); ++number) {
    messages.push_back({chunk_key(number), map.chunk(number)});
  }
  const StoredProgress stored{link.ledger.progress, map.first_chunk(), map.end_chunk(),
                              Bytes{map.open_chunk()}};
  messages.push_back({encode_key({Kind::progress, source}), protocol::encode(stored, format)});
  for (std::int64_t number = link.stored_first_chunk; number < link.stored_end_chunk; ++number) {
    if (number < map.first_chunk() || number >= map.end_chunk()) messages.push_back({chunk_key(number)});
  }
  link.stored_first_chunk = map.first_chunk();
  link.stored_end_chunk = map.end_chunk();
}

std::vector<client::Message> State::take_changes() {
  std::vector<client::Message> messages;
  for (auto& [key, value] : std::exchange(changed_values_, {})) messages.push_back({key, std::move(value)});
  for (const TopicPartition& source : std::exchange(changed_links_, {}))
    write_link(source, links_[source], messages);
  return messages;
}

client::Message State::reset_message(const TopicPartition& source, const Reset& reset) {
  return {encode_key({Kind::reset, source}), protocol::encode(reset, format)};
}

}  // namespace twinlog::mirror
