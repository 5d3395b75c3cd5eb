#include "engine/metadata/metadata.h"

#include <random>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/io/mutex.h"
#include "common/records/crc32c.h"
#include "engine/metadata/controller.h"

namespace twinlog::engine {
namespace {

using protocol::ConfigResourceType;
using protocol::ErrorCode;

constexpr Duration change_timeout{10'000};
constexpr Duration retry_pause{100};

Uuid random_uuid() {
  std::random_device random;
  Uuid id;
  for (std::uint8_t& byte : id.bytes) byte = static_cast<std::uint8_t>(random());
  id.bytes[0] &= 0x7f;  // Its text must not start with "-", which tools would take for an option.
  return id;
}

// The topics as they were before some records, by name; nothing for those that did not exist.
using EarlierTopics = std::map<std::string, std::optional<Topic>>;

EarlierTopics topics_touched(const MetadataImage& image, const MetadataRecords& records) {
  EarlierTopics touched;
  const auto touch = [&](const std::string& name) {
    const auto [entry, added] = touched.try_emplace(name);
    const Topic* topic = image.find_topic(name);
    if (added && topic != nullptr) entry->second = *topic;
  };
  bool defaults_change = false;
  for (const MetadataRecord& record : records) {
    if (const auto* added = std::get_if<PartitionsAdded>(&record)) touch(added->topic);
    if (const auto* removed = std::get_if<TopicRemoved>(&record)) touch(removed->topic);
    if (const auto* placed = std::get_if<PartitionChanged>(&record)) touch(placed->name.topic);
    if (const auto* changed = std::get_if<ConfigChanged>(&record)) {
      if (changed->resource.type == ConfigResourceType::topic) touch(changed->resource.name);
      defaults_change |= changed->resource.type == ConfigResourceType::broker;
    }
  }
  if (defaults_change) {
    for (const auto& [name, topic] : image.topics()) touch(name);
  }
  return touched;
}

void warn_of_inert_key(const MetadataRecord& record) {
  const auto* changed = std::get_if<ConfigChanged>(&record);
  if (changed == nullptr || changed->resource.type != ConfigResourceType::broker || !changed->value) return;
  if (!is_obeyed_broker_key(changed->key)) {
    log::warning("the broker key {:.200} has been stored, but has no effect", changed->key);
  }
}

// An entry that was sent to the store, until its outcome is known.
struct PendingEntry {
  MetadataOffset after;
  Bytes entry;
  bool stored = false;
};

}  // namespace

struct Metadata::State {
  Settings settings;
  MetadataStore* store;
  IdentityCheck check_identity;
  MetadataImage image;
  MetadataOffset offset{0};
  BrokerConfig config;
  Controller controller{image, settings, config, random_uuid};
  std::vector<TopicListener> listeners;
  io::Event changed;
  io::Mutex changing;
  std::optional<PendingEntry> pending;
  std::uint32_t last_crc = 0;
  MetadataEntryId expected;
  bool has_other_entry = false;
  bool is_compacting = false;
  ProducerId next_producer_id{0};
  ProducerId producer_ids_end{0};

  [[nodiscard]] std::string subject() const { return "metadata of " + image.cluster().identity.id; }

  void announce(const EarlierTopics& earlier) {
    for (const auto& [name, before] : earlier) {
      const Topic* was = before ? &*before : nullptr;
      const Topic* now = image.find_topic(name);
      const bool is_another = was != nullptr && now != nullptr && was->id != now->id;
      for (const TopicListener& listener : listeners) {
        if (is_another) listener(was, nullptr);
        listener(is_another ? nullptr : was, now);
      }
    }
  }

  void check_identities(const MetadataRecords& records) const {
    for (const MetadataRecord& record : records) {
      if (const auto* created = std::get_if<ClusterCreated>(&record); created != nullptr && check_identity)
        check_identity(*created);
    }
  }

  void apply(const MetadataRecords& records) {
    check_identities(records);
    const EarlierTopics earlier = listeners.empty() ? EarlierTopics{} : topics_touched(image, records);
    bool reconfigured = false;
    for (const MetadataRecord& record : records) {
      image.apply(record);
      const auto* setting = std::get_if<ConfigChanged>(&record);
      reconfigured |= setting != nullptr && setting->resource.type == ConfigResourceType::broker;
    }
    if (reconfigured) config = resolve_broker(controller.layers());
    announce(earlier);
  }

  void replace(const MetadataRecords& snapshot) {
    check_identities(snapshot);
    EarlierTopics earlier{image.topics().begin(), image.topics().end()};
    image.replace(snapshot);
    config = resolve_broker(controller.layers());
    for (const auto& [name, topic] : image.topics()) earlier.try_emplace(name);
    announce(earlier);
  }

  // Another task may have applied some of it meanwhile.
  void take(const MetadataTail& tail) {
    if (tail.end <= offset) return;
    MetadataOffset at = tail.end - std::ssize(tail.entries);
    try {
      if (tail.snapshot && at > offset) {
        replace(decode_records(*tail.snapshot));
        last_crc = 0;
        offset = at;
      }
      for (const Bytes& entry : tail.entries) {
        if (std::exchange(at, at + 1) != offset) continue;
        if (pending && pending->after == offset) pending->stored = pending->entry == entry;
        apply(decode_records(entry));
        last_crc = records::crc32c(entry.view());
        has_other_entry |= at == expected.offset && expected.crc != 0 && expected.crc != last_crc;
        offset = at;
      }
    } catch (const Error& fault) {
      if (!fault.is(ErrorKind::malformed)) throw;
      throw FatalError(
          "the metadata after entry {} cannot be read ({}): run the newest release of the cluster's nodes",
          offset.value, fault.what());
    }
    changed.notify();
  }

  Task<> catch_up(Duration wait) {
    const MetadataOffset known = offset;
    const MetadataTail tail = co_await store->read(known, wait);
    if (tail.end < known) {
      throw FatalError(
          "the metadata ends at entry {}, but this node has seen entry {}: it was restored from an older "
          "copy, so start this node again",
          tail.end.value, known.value);
    }
    take(tail);
  }

  // Returns once the log has an entry at the pending one's offset, whether that one or another.
  Task<> resolve_pending_entry() {
    const MetadataOffset after = pending->after;
    const Bytes entry = pending->entry;
    if (offset > after) co_return;
    const bool stored = co_await store->append(after, entry);
    if (stored) {
      take({.entries = {entry}, .end = after + 1});
      pending->stored = true;
    } else {
      co_await catch_up({});
      if (offset == after)
        throw Error("its log does not reach entry {}, which this node has seen", after.value);
    }
  }

  Task<> compact() {
    if (is_compacting || !store->wants_compaction()) co_return;
    is_compacting = true;
    try {
      const Bytes snapshot{encode_records(image.snapshot())};
      co_await store->compact(offset, snapshot);
    } catch (const Error& fault) {
      log::trouble("compacting " + subject(), fmt::format("cannot compact the metadata: {}", fault.what()));
    }
    is_compacting = false;
  }
};

Metadata::Metadata(Settings settings, MetadataStore& store, IdentityCheck check_identity)
    : state_(new State{std::move(settings), &store, std::move(check_identity)}) {
  state_->config = resolve_broker(state_->controller.layers());
}

Metadata::~Metadata() = default;

const Settings& Metadata::settings() const { return state_->settings; }
BrokerId Metadata::node_id() const { return state_->settings.node_id; }
const MetadataImage& Metadata::image() const { return state_->image; }
MetadataOffset Metadata::offset() const { return state_->offset; }
MetadataEntryId Metadata::last_entry() const { return {state_->offset, state_->last_crc}; }
void Metadata::expect_entry(MetadataEntryId entry) { state_->expected = entry; }
bool Metadata::lacks_expected_entry() const {
  return state_->has_other_entry || offset() < state_->expected.offset;
}
bool Metadata::is_alone() const { return settings().cluster.is_alone() && image().brokers().size() <= 1; }
const Controller& Metadata::controller() const { return state_->controller; }
const BrokerConfig& Metadata::config() const { return state_->config; }
io::Event& Metadata::changed() const { return state_->changed; }

TopicConfig Metadata::config_of(const Topic& topic) const {
  return resolve_topic(state_->controller.layers(&topic.overrides));
}

void Metadata::subscribe(TopicListener listener) { state_->listeners.push_back(std::move(listener)); }

Task<> Metadata::catch_up(Duration wait) {
  co_await state_->catch_up(wait);
  co_await state_->compact();
}

Task<ApiError> Metadata::change(const Decide& decide) {
  State& state = *state_;
  const Instant deadline = steady_now() + change_timeout;
  const io::Mutex::Lock lock = co_await state.changing.lock();
  std::optional<Decision> decision;
  while (true) {
    try {
      if (state.pending) co_await state.resolve_pending_entry();
      const std::optional<PendingEntry> resolved = std::exchange(state.pending, std::nullopt);
      if (decision && resolved && resolved->stored) {
        for (const MetadataRecord& record : decision->records) warn_of_inert_key(record);
        log::resolved(state.subject(), "the metadata can be stored again");
        co_await state.compact();
        co_return decision->outcome;
      }
      co_await state.catch_up({});
      if (!loaded()) throw Error("the cluster has not been bootstrapped yet");
      decision = decide(state.controller);
      if (decision->records.empty()) co_return decision->outcome;
      state.pending = {state.offset, Bytes{encode_records(decision->records)}};
      continue;
    } catch (const Error& fault) {
      if (fault.is(ErrorKind::disk)) {
        state.pending.reset();
        log::trouble(state.subject(), fmt::format("cannot store the metadata: {}", fault.what()));
        co_return ApiError{ErrorCode::kafka_storage_error, "The broker cannot write to its disk."};
      }
      log::debug("cannot change the metadata yet: {}", fault.what());
    }
    if (steady_now() >= deadline) break;
    co_await io::sleep_for(retry_pause);
  }
  co_return ApiError{ErrorCode::request_timed_out, "The controllers cannot be reached, or have no majority."};
}

Task<bool> Metadata::change_if_due(const Decide& decide) {
  bool is_due = false;
  const Decide noting = [&](const Controller& controller) {
    Decision decision = decide(controller);
    is_due = !decision.records.empty();
    return decision;
  };
  noting(controller());
  if (!is_due) co_return false;
  const ApiError outcome = co_await change(noting);
  co_return is_due&& outcome.ok();
}

Task<ApiError> Metadata::ensure_topic(std::string name) {
  if (image().find_topic(name) != nullptr) co_return ApiError{};
  const Decide create = [&](const Controller& controller) {
    if (image().find_topic(name) != nullptr) return Decision{};
    Decision decision = controller.create_topic(controller.default_topic(name));
    if (decision.outcome.error == ErrorCode::invalid_replication_factor) {
      log::trouble(cluster_id() + " replication",
                   fmt::format("topics cannot be created on first use: set default.replication.factor={}",
                               std::max<std::size_t>(image().brokers().size(), 1)));
    }
    return decision;
  };
  co_return co_await change(create);
}

Task<ProducerId> Metadata::next_producer_id() {
  State& state = *state_;
  while (state.next_producer_id == state.producer_ids_end) {
    ProducerId first;
    const Decide reserve = [&](const Controller& controller) {
      first = state.next_producer_id == state.producer_ids_end ? controller.next_producer_block(wall_now())
                                                               : ProducerId{};
      return first.known() ? controller.reserve_producer_ids(first) : Decision{};
    };
    const ApiError reserved = co_await change(reserve);
    if (!reserved.ok()) co_return ProducerId{};
    if (!first.known()) continue;
    state.next_producer_id = first;
    state.producer_ids_end = ProducerId{first.value + producer_id_block};
  }
  co_return ProducerId{state.next_producer_id.value++};
}

}  // namespace twinlog::engine
