#include "engine/groups/group_coordinator.h"

#include <array>
#include <random>
#include <span>

#include "common/base/log.h"
#include "common/io/loop.h"
#include "common/records/batch_builder.h"
#include "common/records/record_reader.h"
#include "engine/metadata/metadata.h"
#include "engine/replica/partitions.h"
#include "engine/settings/group_keys.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;

constexpr Duration commit_timeout{5000};
constexpr std::size_t expiries_per_batch = 1000;
constexpr std::int64_t largest_inline_load = 64 << 10;
constexpr Duration backoff_after_failed_load{1000};

// What a client should hear when the group's partition refuses.
ErrorCode to_coordinator_error(ErrorCode error) {
  switch (error) {
    case ErrorCode::not_leader_or_follower:
    case ErrorCode::fenced_leader_epoch:
    case ErrorCode::kafka_storage_error: return ErrorCode::not_coordinator;
    case ErrorCode::request_timed_out:
    case ErrorCode::not_enough_replicas:
    case ErrorCode::not_enough_replicas_after_append: return ErrorCode::coordinator_not_available;
    case ErrorCode::message_too_large:
    case ErrorCode::record_list_too_large: return ErrorCode::invalid_commit_offset_size;
    default: return error;
  }
}

ErrorCode append(Partition& partition, const Step& step, records::ProducerStamp producer) {
  if (step.changes.empty() && step.proposals.empty()) return ErrorCode::none;
  records::BatchBuilder batch{{.transactional = producer.id.known(), .producer = producer}};
  try {
    for (const auto* list : {&step.changes, &step.proposals}) {
      for (const GroupRecord& record : *list) {
        const EncodedRecord encoded = encode_group_record(record);
        batch.add({.timestamp = step.wall, .key = encoded.key, .value = encoded.value});
      }
    }
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::malformed)) throw;
    return ErrorCode::invalid_commit_offset_size;  // A string is too long for the stored format.
  }
  return to_coordinator_error(partition.append_internal(batch.finish(), step.wall).error);
}

void replay(const records::Batch& batch, GroupShard& groups) {
  if (const std::optional<records::Marker> marker = read_marker(batch)) {
    groups.end_transaction(marker->producer_id, marker->commit);
  }
  if (batch.header().control) return;
  const ProducerId transaction = batch.header().transactional ? batch.header().producer.id : ProducerId{};
  records::RecordReader reader{batch};
  while (const records::Record* record = reader.next()) {
    groups.apply(decode_group_record(record->key.value_or(""), record->value), transaction);
  }
}

// A request that waits for its deferred response.
struct Waiter {
  std::optional<DeferredResponse> response;
  bool dismissed = false;
  io::Event changed;
};

// In the form of a UUID, as Kafka's member ids end.
std::string random_member_suffix() {
  std::random_device random;
  const std::array<std::uint32_t, 4> words{random(), random(), random(), random()};
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:04x}{:08x}", words[0], words[1] >> 16, words[1] & 0xffff,
                     words[2] >> 16, words[2] & 0xffff, words[3]);
}

}  // namespace

class GroupCoordinator::Catalog final : public TopicCatalog {
 public:
  explicit Catalog(const Metadata& metadata) : metadata_(&metadata) {}

  [[nodiscard]] std::int64_t version() const override { return metadata_->image().version(); }
  [[nodiscard]] std::optional<Topic> find(const std::string& name) const override {
    const engine::Topic* topic = metadata_->image().find_topic(name);
    if (topic == nullptr) return std::nullopt;
    return Topic{topic->id, static_cast<std::int32_t>(topic->partitions.size())};
  }
  [[nodiscard]] std::optional<std::string> name_of(const Uuid& id) const override {
    const engine::Topic* topic = metadata_->image().find_topic(id);
    if (topic == nullptr) return std::nullopt;
    return topic->name;
  }
  [[nodiscard]] bool was_deleted(const Uuid& id) const override { return metadata_->image().was_deleted(id); }

  [[nodiscard]] std::vector<std::string> names() const override {
    std::vector<std::string> names;
    for (const auto& [name, topic] : metadata_->image().topics()) names.push_back(name);
    return names;
  }

 private:
  const Metadata* metadata_;
};

struct GroupCoordinator::Shard {
  void unload() {
    groups.reset();
    for (const auto& [request_id, waiter] : std::exchange(waiters, {})) {
      waiter->dismissed = true;
      waiter->changed.notify();
    }
  }

  // Waits for all that has been appended so far.
  [[nodiscard]] Task<ErrorCode> committed() const {
    const ErrorCode error =
        co_await partition->committed(partition->end_offset(), epoch, steady_now() + commit_timeout);
    co_return to_coordinator_error(error);
  }

  [[nodiscard]] bool is_current() const { return partition->status(epoch) == ErrorCode::none; }

  std::shared_ptr<Partition> partition;
  LeaderEpoch epoch;
  std::optional<GroupShard> groups;  // Nothing until it is replayed.
  std::map<RequestId, std::shared_ptr<Waiter>> waiters;
  bool is_loading = false;
  Duration replay_time{};
  // Changes are refused until then, so that a full disk does not keep the loop busy with replays.
  Instant paused_until;
};

GroupCoordinator::GroupCoordinator(Metadata& metadata, Partitions& partitions)
    : metadata_(&metadata), partitions_(&partitions), catalog_(std::make_unique<Catalog>(metadata)) {
  partitions.listen_for_markers(std::string{offsets_topic},
                                [this](std::int32_t index, const records::Marker& marker) {
                                  const auto shard = shards_.find(index);
                                  if (shard == shards_.end()) return;
                                  if (auto& groups = shard->second->groups)
                                    groups->end_transaction(marker.producer_id, marker.commit);
                                });
  leadership_changed_ = !metadata.settings().cluster.is_standalone();
  if (leadership_changed_) return;  // Loading here would hold up the heartbeats.
  for (const auto& [name, partition] : partitions.all()) {
    if (name.topic != offsets_topic || partition->status() != ErrorCode::none)
      continue;  // find_shard() tries again.
    load(*(shards_[name.partition] = std::make_shared<Shard>(Shard{partition, partition->leader_epoch()})));
  }
}

GroupCoordinator::~GroupCoordinator() = default;

void GroupCoordinator::follow_leadership() {
  std::erase_if(shards_, [](const auto& entry) {
    if (entry.second->is_current()) return false;
    entry.second->unload();
    return true;
  });
  leadership_changed_ = true;
  alarm_moved_.notify();
}

std::optional<TopicPartition> GroupCoordinator::partition_of(const std::string& group_id) const {
  const Topic* topic = metadata_->image().find_topic(offsets_topic);
  if (topic == nullptr) return std::nullopt;
  return TopicPartition{topic->name, partition_for_key(*topic, group_id)};
}

std::shared_ptr<GroupCoordinator::Shard> GroupCoordinator::find_shard(
    const std::optional<TopicPartition>& name) {
  std::shared_ptr<Partition> partition = name ? partitions_->find(*name) : nullptr;
  if (!name || !partition || partition->status() != ErrorCode::none) return nullptr;
  std::shared_ptr<Shard>& shard = shards_[name->partition];
  if (!shard || !shard->is_current()) {
    if (shard) shard->unload();
    shard = std::make_shared<Shard>(Shard{partition, partition->leader_epoch()});
  }
  if (shard->groups || shard->is_loading) return shard;
  if (partition->size() > largest_inline_load) {
    shard->is_loading = true;
    tasks_.spawn(load_in_background(shard));
    return shard;
  }
  try {
    load(*shard);
    log::resolved(to_string(*name), fmt::format("the groups in {} are served again", to_string(*name)));
    return shard;
  } catch (const Error& error) {
    log::trouble(to_string(*name), error.what());
    return nullptr;
  }
}

void GroupCoordinator::load(Shard& shard) {
  const Instant start = steady_now();
  GroupShard groups;
  try {
    shard.partition->replay([&](const records::Batch& batch) { replay(batch, groups); });
  } catch (const Error& error) {
    throw Error("cannot load the groups in {}: {}", to_string(shard.partition->spec().name), error.what());
  }
  finish_loading(shard, std::move(groups), start);
}

Task<> GroupCoordinator::load_in_background(std::shared_ptr<Shard> shard) {
  io::Mutex::Lock lock = co_await loading_.lock();
  if (!shard->is_current()) co_return;
  const Instant start = steady_now();
  const std::string name = to_string(shard->partition->spec().name);
  GroupShard groups;
  const BatchVisitor apply = [&](const records::Batch& batch) { replay(batch, groups); };
  try {
    const Offset end = shard->partition->end_offset();
    LogReplay stored = shard->partition->begin_replay(Offset{0});
    const std::function<void()> work = [&] { stored.run(apply); };
    co_await io::offload(work, io::Pool::reading);
    if (!shard->is_current()) co_return;
    shard->partition->begin_replay(end).run(apply);  // The transaction markers that came meanwhile.
    shard->is_loading = false;
    finish_loading(*shard, std::move(groups), start);
    log::resolved(name, fmt::format("the groups in {} are served again", name));
    co_return;
  } catch (const Error& error) {
    log::trouble(name, fmt::format("cannot load the groups in {}: {}", name, error.what()));
  }
  lock.reset();
  co_await io::sleep_for(backoff_after_failed_load);
  shard->is_loading = false;
}

void GroupCoordinator::finish_loading(Shard& shard, GroupShard groups, Instant start) {
  shard.groups = std::move(groups);
  shard.replay_time = std::chrono::ceil<Duration>(steady_now() - start);
  take_step(shard, &GroupShard::resume);
}

Step GroupCoordinator::new_step() const {
  return {.settings = &metadata_->config().groups,
          .topics = catalog_.get(),
          .now = steady_now(),
          .wall = wall_now(),
          .unique_id = random_member_suffix,
          .settings_of = [this](const std::string& group) {
            return resolve_group(metadata_->config().groups,
                                 metadata_->image().overrides({protocol::ConfigResourceType::group, group}));
          }};
}

ErrorCode GroupCoordinator::take_step(Shard& shard, const Change& decide, records::ProducerStamp producer) {
  if (!shard.groups) return ErrorCode::coordinator_not_available;
  GroupShard& groups = *shard.groups;
  Step step = new_step();
  decide(groups, step);
  const ErrorCode error = append(*shard.partition, step, producer);
  if (error != ErrorCode::none && !step.changes.empty()) {
    log::warning("cannot store a change of group members in {}; its groups go back to their stored state",
                 to_string(shard.partition->spec().name));
    shard.unload();
    shard.paused_until = step.now + std::max(Duration{1000}, 10 * shard.replay_time);
    return ErrorCode::coordinator_not_available;
  }
  for (const std::string& notice : step.notices) log::info("{}", notice);
  if (error == ErrorCode::none) {
    for (const GroupRecord& record : step.proposals) groups.apply(record, producer.id);
  }
  for (auto& [request_id, response] : step.responses) {
    const std::shared_ptr<Waiter> waiter = shard.waiters.extract(request_id).mapped();
    waiter->response = std::move(response);
    waiter->changed.notify();
  }
  if (groups.next_tick() < alarm_) alarm_moved_.notify();
  return error;
}

Task<ErrorCode> GroupCoordinator::change(const std::string& group_id, const Change& decide,
                                         records::ProducerStamp producer) {
  const std::shared_ptr<Shard> shard = find_shard(partition_of(group_id));
  if (!shard) co_return ErrorCode::not_coordinator;
  if (shard->is_loading) co_return ErrorCode::coordinator_load_in_progress;
  if (steady_now() < shard->paused_until) co_return ErrorCode::coordinator_not_available;
  if (const ErrorCode error = take_step(*shard, decide, producer); error != ErrorCode::none) co_return error;
  co_return co_await shard->committed();
}

Task<ErrorCode> GroupCoordinator::hold(const std::string& group_id, const DeferredChange& decide,
                                       DeferredResponse& response) {
  const std::shared_ptr<Shard> shard = find_shard(partition_of(group_id));
  if (!shard) co_return ErrorCode::not_coordinator;
  if (shard->is_loading) co_return ErrorCode::coordinator_load_in_progress;
  if (steady_now() < shard->paused_until) co_return ErrorCode::coordinator_not_available;

  const RequestId request_id{++last_request_id_};
  const auto waiter = shard->waiters[request_id] = std::make_shared<Waiter>();
  take_step(*shard, [&](GroupShard& groups, Step& step) { decide(groups, request_id, step); });
  while (!waiter->response && !waiter->dismissed) co_await waiter->changed.wait();
  if (!waiter->response) co_return ErrorCode::coordinator_not_available;
  response = std::move(*waiter->response);
  co_return co_await shard->committed();
}

Task<ErrorCode> GroupCoordinator::query(const std::string& group_id, const Query& look) {
  const std::shared_ptr<Shard> shard = find_shard(partition_of(group_id));
  if (shard && shard->is_loading) co_return ErrorCode::coordinator_load_in_progress;
  if (!shard || !shard->groups) co_return ErrorCode::not_coordinator;
  look(*shard->groups, new_step());
  if (shard->partition->high_watermark() == shard->partition->end_offset()) co_return ErrorCode::none;
  co_return co_await shard->committed();
}

Task<ErrorCode> GroupCoordinator::query_all(const Query& look) {
  for (const TopicPartition& name : partitions_->led_of(offsets_topic)) {
    const std::shared_ptr<Shard> shard = find_shard(name);
    if (shard && shard->is_loading) co_return ErrorCode::coordinator_load_in_progress;
    if (!shard || !shard->groups) co_return ErrorCode::coordinator_not_available;
    look(*shard->groups, new_step());
  }
  co_return ErrorCode::none;
}

// In several batches, since there may be more than one can hold. What fails is found again next time.
void GroupCoordinator::expire_offsets(Shard& shard) {
  if (!shard.groups) return;
  Step expiry = new_step();
  shard.groups->expire(expiry);
  for (std::span left{expiry.proposals}; !left.empty();) {
    const std::span part = left.first(std::min(left.size(), expiries_per_batch));
    const auto propose = [&](GroupShard&, Step& step) { step.proposals.assign(part.begin(), part.end()); };
    if (take_step(shard, propose) != ErrorCode::none) return;
    left = left.subspan(part.size());
  }
}

Task<> GroupCoordinator::run_timers() {
  const GroupConfig& config = metadata_->config().groups;
  Instant last_expiry = steady_now();
  while (true) {
    // Members that never come back must time out too, so this does not wait for a request.
    if (std::exchange(leadership_changed_, false)) {
      for (const TopicPartition& name : partitions_->led_of(offsets_topic)) find_shard(name);
    }
    const bool expiry_due = steady_now() >= last_expiry + config.offsets_retention_check_interval;
    if (expiry_due) last_expiry = steady_now();
    alarm_ = last_expiry + config.offsets_retention_check_interval;
    for (const auto& [index, shard] : shards_) {
      take_step(*shard, &GroupShard::tick);
      if (expiry_due) expire_offsets(*shard);
      if (const auto& groups = shard->groups) alarm_ = std::min(alarm_, groups->next_tick());
    }
    co_await alarm_moved_.wait_until(alarm_);
  }
}

}  // namespace twinlog::engine
