#include "engine/metadata/metadata.h"

#include <random>

#include "common/base/log.h"
#include "common/io/event.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/store.h"

namespace twinlog::engine {
namespace {

using protocol::ConfigResourceType;
using protocol::ErrorCode;

Uuid random_uuid() {
  std::random_device random;
  Uuid id;
  for (std::uint8_t& byte : id.bytes) byte = static_cast<std::uint8_t>(random());
  id.bytes[0] &= 0x7f;  // Its text must not start with "-", which tools would take for an option.
  return id;
}

// The topics as they were before some records, by name; nothing for those that did not exist.
using EarlierTopics = std::map<std::string, std::optional<Topic>>;

EarlierTopics topics_touched(const Image& image, const MetadataRecords& records) {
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

// Lets one task at a time change the metadata.
struct Turns {
  bool taken = false;
  io::Event freed;
};

struct EndTurn {
  void operator()(Turns* turns) const {
    turns->taken = false;
    turns->freed.notify();
  }
};

}  // namespace

struct Metadata::State {
  Settings settings;
  std::string cluster_id;
  std::unique_ptr<MetadataStore> store;
  Image image;
  BrokerConfig config;
  Controller controller{image, settings, config, random_uuid};
  std::vector<TopicListener> listeners;
  Turns turns;
  ProducerId next_producer_id;

  void apply(const MetadataRecords& records) {
    const EarlierTopics earlier = listeners.empty() ? EarlierTopics{} : topics_touched(image, records);
    bool reconfigured = false;
    for (const MetadataRecord& record : records) {
      image.apply(record);
      const auto* changed = std::get_if<ConfigChanged>(&record);
      reconfigured |= changed != nullptr && changed->resource.type == ConfigResourceType::broker;
    }
    if (reconfigured) config = resolve_broker(controller.layers());
    for (const auto& [name, before] : earlier) {
      for (const TopicListener& listener : listeners)
        listener(before ? &*before : nullptr, image.find_topic(name));
    }
  }

  Task<> compact() {
    try {
      const Bytes snapshot{encode_records(image.snapshot())};
      co_await store->compact(snapshot);
    } catch (const DiskError& fault) {
      log::trouble(cluster_id, fmt::format("cannot compact the metadata: {}", fault.what()));
    }
  }
};

Metadata::Metadata(Settings settings, std::string cluster_id, std::unique_ptr<MetadataStore> store)
    : state_(new State{std::move(settings), std::move(cluster_id), std::move(store)}) {
  State& state = *state_;
  state.config = resolve_broker(state.controller.layers());
  state.store->follow([&state](Bytes entry) { state.apply(decode_records(std::move(entry))); });
  state.next_producer_id = state.image.reserved_producer_ids();
}

Metadata::~Metadata() = default;

BrokerId Metadata::node_id() const { return state_->settings.node_id; }
const std::string& Metadata::cluster_id() const { return state_->cluster_id; }
const Image& Metadata::image() const { return state_->image; }
const Controller& Metadata::controller() const { return state_->controller; }
const BrokerConfig& Metadata::config() const { return state_->config; }

TopicConfig Metadata::config_of(const Topic& topic) const {
  return resolve_topic(state_->controller.layers(&topic.overrides));
}

void Metadata::subscribe(TopicListener listener) { state_->listeners.push_back(std::move(listener)); }

Task<Outcome> Metadata::change(const Decide& decide) {
  State& state = *state_;
  while (state.turns.taken) co_await state.turns.freed.wait();
  state.turns.taken = true;
  const std::unique_ptr<Turns, EndTurn> turn{&state.turns};

  Decision decision = decide(state.controller);
  if (decision.records.empty()) co_return decision.outcome;
  try {
    const Bytes entry{encode_records(decision.records)};
    co_await state.store->append(entry);
    for (const MetadataRecord& record : decision.records) warn_of_inert_key(record);
    log::resolved(state.cluster_id, "the metadata can be stored again");
  } catch (const DiskError& fault) {
    log::trouble(state.cluster_id, fmt::format("cannot store the metadata: {}", fault.what()));
    decision.outcome = {ErrorCode::kafka_storage_error, "The broker cannot write to its disk."};
  }
  if (decision.outcome.ok() && state.store->wants_compaction()) co_await state.compact();
  co_return decision.outcome;
}

Task<Outcome> Metadata::ensure_topic(std::string name) {
  if (image().find_topic(name) != nullptr) co_return Outcome{};
  const Decide create = [&](const Controller& controller) {
    if (image().find_topic(name) != nullptr) return Decision{};
    Decision decision = controller.create_topic(default_topic(name, config()));
    if (decision.outcome.error == ErrorCode::invalid_replication_factor) {
      log::trouble(cluster_id() + " replication",
                   "topics cannot be created on first use: set default.replication.factor=1");
    }
    return decision;
  };
  co_return co_await change(create);
}

Task<ProducerId> Metadata::next_producer_id() {
  ProducerId& next = state_->next_producer_id;
  const auto exhausted = [&] { return next == image().reserved_producer_ids(); };
  const Decide reserve = [&](const Controller& controller) {
    return exhausted() ? controller.reserve_producer_ids() : Decision{};
  };
  while (exhausted()) {
    const Outcome reserved = co_await change(reserve);
    if (!reserved.ok()) co_return ProducerId{};
  }
  co_return ProducerId{next.value++};
}

}  // namespace twinlog::engine
