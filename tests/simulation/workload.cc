#include "tests/simulation/workload.h"

#include "common/client/groups.h"
#include "common/client/partition_io.h"
#include "common/client/topics.h"
#include "common/client/transactions.h"
#include "common/protocol/messages/init_producer_id.h"
#include "common/records/batch_builder.h"
#include "tests/simulation/files.h"
#include "tests/simulation/switch_checks.h"

namespace twinlog::simulation {
namespace {

// Mostly short, so that batches come in bursts.
Task<> think() {
  return io::sleep_for(dice().between(Duration{1}, Duration{dice().percent(50) ? 20 : 2500}));
}

Task<bool> try_to_provide(client::Cluster& cluster, const TopicPlan& topic) {
  const client::TopicLayout layout = co_await cluster.describe_topic(topic.name);
  if (std::ssize(layout.leaders) >= topic.partitions) co_return true;
  if (layout.leaders.empty()) {
    const std::vector<client::NewTopic> wanted{
        {topic.name, topic.partitions, -1, topic_configs(topic.cleanup)}};
    co_await client::create_topics(cluster, wanted);
  } else {
    const std::map<std::string, std::int32_t> wanted{{topic.name, topic.partitions}};
    co_await client::grow_topics(cluster, wanted);
  }
  co_return false;
}

// Like Kafka's consumer, it goes back to where a later leader epoch begins than the one that it has
// committed.
Offset resume_at(const Log& log, const client::CommittedOffset& committed) {
  Offset offset = committed.offset;
  for (const Entry& entry : log.history) {
    if (committed.leader_epoch.known() && !entry.is_lost() && entry.epoch > committed.leader_epoch)
      offset = std::min(offset, entry.offset);
  }
  return offset;
}

LeaderEpoch last_epoch_before(const Log& log, Offset offset) {
  LeaderEpoch epoch;
  for (const Entry& entry : log.history) {
    if (!entry.is_lost() && entry.offset < offset) epoch = std::max(epoch, entry.epoch);
  }
  return epoch;
}

}  // namespace

Applications::Applications(World& world, std::string site, std::set<std::string> topics, Kind kind)
    : world_(&world),
      site_(std::move(site)),
      topics_(std::move(topics)),
      kind_(kind),
      cluster_(kind == Kind::through_gateway ? world.gateway_client_settings()
                                             : world.client_settings(site_)),
      process_(world.application_host) {
  if (kind == Kind::forgotten) {
    process_.loop().spawn(repeat(&Applications::produce_slowly));
    return;
  }
  process_.loop().spawn(repeat(&Applications::produce_plainly));
  if (dice().percent(60)) process_.loop().spawn(repeat(&Applications::produce_idempotently));
  if (dice().percent(60)) process_.loop().spawn(repeat(&Applications::produce_in_transactions));
  if (kind == Kind::all) process_.loop().spawn(repeat(&Applications::consume));
}

bool Applications::uses(const LogName& log) const {
  return log.site == site_ && (topics_.empty() || topics_.contains(base_name(log.partition.topic)));
}

std::vector<LogName> Applications::own_partitions() const {
  std::vector<LogName> names;
  for (const Link& link : world_->model.links) {
    if (uses(link.source)) names.push_back(link.source);
  }
  return names;
}

records::Batch Applications::make_batch(const LogName& log, records::BatchHeader header) {
  header.codec = dice().percent(15) ? records::Codec::lz4 : records::Codec::none;
  records::BatchBuilder builder{header};
  for (int count = dice().between(1, 4); count > 0; --count) {
    Content content{.key = fmt::format("key{}", dice().between(1, 12)), .timestamp = wall_now()};
    const std::size_t longest = dice().percent(5) ? 6000 : 300;
    if (!dice().percent(10)) content.value = std::string(dice().between<std::size_t>(0, longest), 'v');
    const std::string id = std::to_string(world_->model.write(log, content));
    builder.add({.timestamp = content.timestamp,
                 .key = content.key,
                 .value = content.value,
                 .headers = {{id_header, id}}});
  }
  return builder.finish();
}

Task<> Applications::send(LogName log, records::Batch batch, std::optional<std::string> transactional_id) {
  Offset offset = co_await client::produce(cluster_, log.partition, batch, transactional_id);
  if (kind_ != Kind::through_gateway) co_return;
  for (const RecordId id : ids_in(batch))
    world_->client_offsets.note_acknowledged(log.partition, std::exchange(offset, offset + 1), id);
}

// No batch is sent twice, so a record is in its own partition once or not at all.
Task<> Applications::repeat(Task<> (Applications::*session)()) {
  while (true) {
    try {
      co_await (this->*session)();
    } catch (const Error&) {
      for (const LogName& log : own_partitions()) cluster_.forget_leaders(log.partition.topic);
    }
    co_await io::sleep_for(Duration{200});
  }
}

Task<> Applications::produce_plainly() {
  while (true) {
    const std::vector<LogName> logs = own_partitions();
    const LogName& log = dice().pick(logs);
    const records::Batch batch = make_batch(log, {});
    co_await send(log, batch);
    co_await think();
  }
}

Task<> Applications::produce_slowly() {
  co_await io::sleep_for(dice().between(Duration{1}, Duration{4000}));
  const std::vector<LogName> logs = own_partitions();
  const LogName& log = dice().pick(logs);
  const records::Batch batch = make_batch(log, {});
  co_await send(log, batch);
}

Task<> Applications::produce_idempotently() {
  const auto connection = co_await cluster_.any_broker();
  const protocol::InitProducerIdRequest request;
  const auto producer = co_await connection->call(request);
  client::throw_if_error(producer.error_code, "no producer id");
  std::map<LogName, std::int32_t> sequences;
  while (true) {
    const std::vector<LogName> logs = own_partitions();
    const LogName& log = dice().pick(logs);
    const records::Batch batch = make_batch(
        log, {.producer = {producer.producer_id, producer.producer_epoch, Sequence{sequences[log]}}});
    sequences[log] += batch.header().record_count;
    co_await send(log, batch);
    co_await think();
  }
}

// Returning leaves a transaction open, which the next session aborts.
Task<> Applications::produce_in_transactions() {
  const std::string name = "application";
  const auto producer = co_await client::init_transactions(cluster_, name, Duration{8000});
  std::map<LogName, std::int32_t> sequences;
  while (true) {
    for (int batches = dice().between(1, 3); batches > 0; --batches) {
      const std::vector<LogName> logs = own_partitions();
      const LogName& log = dice().pick(logs);
      const std::set<TopicPartition> partitions{log.partition};
      const auto refused = co_await client::add_to_transaction(cluster_, producer, partitions);
      if (!refused.empty()) co_return;
      const records::Batch batch = make_batch(
          log, {.transactional = true, .producer = {producer.id, producer.epoch, Sequence{sequences[log]}}});
      sequences[log] += batch.header().record_count;
      co_await send(log, batch, name);
      co_await think();
    }
    if (dice().percent(30)) co_return;
    co_await client::commit_transaction(cluster_, producer);
  }
}

// A group reads some way on from its committed offset, in originals and copies alike. In a fan-in, the second
// group reads on the first site alone.
Task<> Applications::consume() {
  while (true) {
    co_await think();
    const std::string& group = site_ == "C" ? group_names.front() : dice().pick(group_names);
    const client::CommittedOffsets committed = co_await client::fetch_committed_offsets(cluster_, group);
    const bool commits_epochs = group == group_names.front() && world_->scenario.commits_epochs_on(site_);
    client::CommittedOffsets wanted;
    for (const auto& [name, log] : world_->model.logs) {
      if (!uses(name) || log.is_rescue || dice().percent(30)) continue;
      const auto found = committed.find(name.partition);
      const Offset from = found == committed.end() ? Offset{0} : resume_at(log, found->second);
      if (from >= log.stable_end) continue;
      const Offset to{dice().between(from.value, log.stable_end.value)};
      wanted[name.partition] = {to, "", commits_epochs ? last_epoch_before(log, to) : LeaderEpoch{}};
    }
    if (!wanted.empty()) co_await client::commit_offsets(cluster_, group, wanted);
  }
}

RecordId id_of(const records::Record& record) {
  return std::stoll(std::string{record.headers.at(0).value.value_or("")});
}

std::vector<RecordId> ids_in(const records::Batch& batch) {
  std::vector<RecordId> ids;
  records::RecordReader reader{batch};
  while (const records::Record* record = reader.next()) ids.push_back(id_of(*record));
  return ids;
}

Task<> provide_topic(World& world, std::string site, TopicPlan topic) {
  client::Cluster cluster{world.client_settings(site)};
  for (bool is_done = false; !is_done;) {
    try {
      is_done = co_await try_to_provide(cluster, topic);
    } catch (const Error& failure) {
      note("cannot provide {} on {} yet: {}", topic.name, site, failure.what());
    }
    if (!is_done) co_await io::sleep_for(Duration{200});
  }
}

}  // namespace twinlog::simulation
