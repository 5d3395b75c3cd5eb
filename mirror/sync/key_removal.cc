#include "mirror/sync/key_removal.h"

#include "common/base/log.h"
#include "common/base/retry.h"
#include "common/client/offsets.h"
#include "common/client/partition_io.h"
#include "common/client/topics.h"
#include "common/io/loop.h"
#include "common/records/batch_builder.h"

namespace twinlog::mirror {
namespace {

struct LastRecord {
  std::string value;
  Timestamp time;
  bool is_obsolete = false;
};

Task<> write_again(client::Cluster& site, const TopicPartition& partition,
                   const std::map<std::string, LastRecord>& records) {
  constexpr std::size_t batch_bytes = std::size_t{256} << 10;
  for (auto next = records.begin(); next != records.end();) {
    records::BatchBuilder builder;
    for (; next != records.end() && builder.unpacked_size() < batch_bytes; ++next)
      builder.add({.timestamp = next->second.time, .key = next->first, .value = next->second.value});
    const records::Batch batch = builder.finish();
    co_await client::produce(site, partition, batch);
  }
}

Task<protocol::ErrorCode> delete_before(client::Cluster& site, const TopicPartition& partition,
                                        Offset offset) {
  constexpr Duration propagation{
      2000};  // The leader learns of a new cleanup.policy a moment after the controller.
  const std::map<TopicPartition, Offset> before{{partition, offset}};
  for (Retry retry;;) {
    const auto deleted = co_await client::delete_records(site, before, site.settings().request_timeout / 2);
    const std::optional<Error>& failure = deleted.at(partition).failure;
    if (!failure) co_return protocol::ErrorCode::none;
    if (!failure->is(ErrorKind::kafka)) throw_if_failed(failure);
    if (failure->code() != protocol::ErrorCode::policy_violation ||
        retry.has_lasted(propagation, steady_now()))
      co_return failure->code();
    co_await io::sleep_for(retry.failed(steady_now(), propagation / 10));
  }
}

}  // namespace

Task<> remove_keys(client::Cluster& site, TopicPartition partition, IsObsolete is_obsolete) {
  constexpr std::size_t most_kept_for_one = 4;
  std::map<std::string, LastRecord> records;
  const std::function<void(const records::Record&)> visit = [&](const records::Record& record) {
    records[std::string{record.key.value_or("")}] = {std::string{record.value.value_or("")}, record.timestamp,
                                                     !record.value || is_obsolete(record)};
  };
  const Offset end = co_await client::read_to_end(site, partition, Offset{}, visit);
  const std::size_t obsolete =
      std::erase_if(records, [](const auto& entry) { return entry.second.is_obsolete; });
  if (obsolete == 0 || records.size() > obsolete * most_kept_for_one) co_return;

  // Kafka deletes records only under this policy, which with no retention deletes none by itself.
  const client::ConfigChanges allow{
      {"cleanup.policy", "compact,delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}};
  const client::ConfigChanges restore{{"cleanup.policy", "compact"}};
  client::ApiError outcome = co_await client::alter_configs(site, partition.topic, allow);
  if (outcome.ok()) {
    // Deleting nothing shows whether it is allowed, before anything is written.
    outcome.error = co_await delete_before(site, partition, Offset{0});
    if (outcome.ok()) co_await write_again(site, partition, records);
    if (outcome.ok()) outcome.error = co_await delete_before(site, partition, end);
    co_await client::alter_configs(site, partition.topic, restore);
  }
  if (outcome.ok()) co_return;
  log::trouble(
      fmt::format("keys of {} on {}", partition.topic, site.alias()),
      fmt::format(
          "{} on {} keeps the keys of deleted topics and groups: {}; grant ALTER_CONFIGS and DELETE on it",
          partition.topic, site.alias(), outcome.text()),
      "refused");
}

}  // namespace twinlog::mirror
