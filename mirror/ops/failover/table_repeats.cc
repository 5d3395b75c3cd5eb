#include "mirror/ops/failover/table_repeats.h"

#include "common/client/partition_reader.h"
#include "common/records/batch_builder.h"
#include "mirror/pipeline/forwarder.h"

namespace twinlog::mirror {

std::vector<client::Message> tombstones_of(std::vector<std::string> keys, Timestamp time) {
  const std::string failover = std::to_string(epoch_ms(time));
  std::vector<client::Message> messages;
  messages.reserve(keys.size());
  for (std::string& key : keys)
    messages.push_back({std::move(key), std::nullopt, {{rescue_header, failover}}});
  return messages;
}

RescueName TableRepeats::rescue_of(const LinkSnapshot& link) const {
  return source_rescue_name(flows_.out, link.ends.target);
}

bool TableRepeats::has_written(const LinkSnapshot& link) const {
  const Rescue* stored = find_in(flows_.out.state().switches().rescues, rescue_of(link));
  return stored != nullptr && !stored->repeated_by.empty();
}

// Each run of writes has an id of its own, since one that was given up on may still land.
Task<records::ProducerStamp> TableRepeats::take_producer(const LinkSnapshot& link) {
  const WriteStart start = co_await start_writing(flows_.back, link.ends.target);
  if (!start.producer.known()) co_return records::ProducerStamp{};
  RescueRanges stored = rescue_ranges_in(flows_.out.state(), rescue_of(link), link.ends.target.topic);
  stored.rescue.repeated_by.push_back(start.producer);
  StepRecords records{{state_record::rescue(stored.name, stored.rescue)}};
  co_await steps_->advance(std::move(records));
  const auto counted = std::ranges::find(*found_, stored.name, &RescueRanges::name);
  if (counted != found_->end()) counted->rescue.repeated_by = stored.rescue.repeated_by;
  co_return records::ProducerStamp{start.producer, ProducerEpoch{0}, Sequence{0}};
}

Task<records::ProducerStamp> TableRepeats::write(const LinkSnapshot& link, records::Batch batch) {
  steps_->require_not_taken_over();
  co_await client::produce(flows_.back.target, link.ends.target, batch);
  records::ProducerStamp next = batch.header().producer;
  if (next.id.known()) next.sequence = batch.header().end_sequence();
  co_return next;
}

Task<> TableRepeats::repeat(const LinkSnapshot& link, Side side, std::set<Offset> offsets) {
  constexpr std::size_t batch_bytes = std::size_t{256} << 10;
  if (offsets.empty()) co_return;
  const RecordEditor editor = flows_.back.topics.editor(link.ends.source.topic);
  client::Cluster& site = side == Side::target ? flows_.out.target_admin : flows_.out.source;
  const TopicPartition& partition = side == Side::target ? link.ends.source : link.ends.target;
  records::ProducerStamp producer = co_await take_producer(link);
  while (!offsets.empty()) {
    records::BatchBuilder builder{{.leader_epoch = records::written_by_mirror, .producer = producer}};
    const RecordVisitor add = [&](records::Record record) {
      if (side == Side::target) editor.translate_schema_ids(record);
      if (offsets.erase(record.offset) > 0) builder.add(record);
      return builder.unpacked_size() < batch_bytes;
    };
    client::PartitionReader reader{site, partition, *offsets.begin(), *offsets.rbegin() + 1, {}};
    co_await reader.visit_records(add);
    if (builder.count() == 0) co_return;
    producer = co_await write(link, builder.finish());
  }
}

Task<> TableRepeats::write_tombstones(const LinkSnapshot& link, std::vector<std::string> keys,
                                      records::ProducerStamp producer) {
  const std::vector<client::Message> messages = tombstones_of(std::move(keys), rescue_of(link).since);
  for (std::span<const client::Message> rest{messages}; !rest.empty();) {
    const records::BatchHeader header{.leader_epoch = records::written_by_mirror, .producer = producer};
    producer = co_await write(link, client::take_batch(rest, header));
  }
}

Task<> TableRepeats::repeat_tombstones(const LinkSnapshot& link, std::vector<std::string> keys) {
  if (keys.empty()) co_return;
  const records::ProducerStamp producer = co_await take_producer(link);
  co_await write_tombstones(link, std::move(keys), producer);
}

Task<> TableRepeats::restore_tombstones(const LinkSnapshot& link, std::vector<std::string> keys) {
  return write_tombstones(link, std::move(keys), {});
}

}  // namespace twinlog::mirror
