#pragma once

#include <gmock/gmock.h>

#include "common/records/batch_builder.h"
#include "common/records/record_reader.h"
#include "engine/replica/partitions.h"
#include "tests/unit/support/memory_disk.h"
#include "tests/unit/support/tasks.h"

namespace twinlog::engine {

using protocol::ErrorCode;
using protocol::IsolationLevel;

inline records::ProducerStamp stamp(std::int64_t id, int epoch, std::int32_t sequence) {
  return {ProducerId{id}, ProducerEpoch{static_cast<std::int16_t>(epoch)}, Sequence{sequence}};
}

// One partition on a memory disk. Records are written and read as "key=value", or "key" for a tombstone.
class PartitionRig {
 public:
  using Texts = std::vector<std::string>;

  // Whatever was only in memory is lost, as when a process is killed.
  void start() {
    partition.reset();
    partitions.reset();
    partitions.emplace(disk, DataDirectory::open_all(disk, directories), storage,
                       [this](const DirectoryClaim& claim, std::int32_t /*partition*/) {
                         return deleted_topics.contains(claim.topic_id);
                       });
    partitions->open(spec);
    partitions->finish_opening();
    io::run_to_end(partitions->recover());
    partition = partitions->find(spec.name);
  }

  Appended write(const Texts& texts, records::ProducerStamp producer = {}, bool transactional = false) {
    records::BatchBuilder builder{{.codec = codec, .transactional = transactional, .producer = producer}};
    for (const std::string_view text : texts) {
      const std::size_t equals = text.find('=');
      records::Record record{.timestamp = now, .key = text.substr(0, equals)};
      if (equals != std::string_view::npos) record.value = text.substr(equals + 1);
      builder.add(record);
    }
    return partition->append(builder.finish(), SequenceRule::any_start, now);
  }

  Appended mark(std::int64_t id, int epoch, bool commit) {
    const records::ProducerStamp producer = stamp(id, epoch, 0);
    return partitions->append_marker(spec.name, {producer.id, producer.epoch, commit}, now);
  }

  // What a read_committed consumer sees, by the rule that Kafka's clients follow.
  Texts read(std::int64_t max_bytes = 1 << 20) {
    Texts texts;
    for (Offset next = partition->start_offset(); next < partition->last_stable_offset();) {
      const Fetched fetched = partition->fetch(next, IsolationLevel::read_committed, max_bytes, true);
      if (fetched.batches.size == 0) throw Error("no progress at offset {}", next.value);
      std::multimap<Offset, ProducerId> coming;
      for (const auto& each : fetched.aborted) coming.emplace(each.first_offset, each.producer_id);
      std::set<ProducerId> aborting;
      records::BatchSplitter splitter{fetched.batches.read()};
      while (const auto batch = splitter.next()) {
        const records::BatchHeader& header = batch->header();
        while (!coming.empty() && coming.begin()->first < header.end_offset()) {
          aborting.insert(coming.extract(coming.begin()).mapped());
        }
        if (const auto marker = read_marker(*batch); marker && !marker->commit)
          aborting.erase(header.producer.id);
        if (!header.control && !(header.transactional && aborting.contains(header.producer.id))) {
          add_texts(*batch, next, texts);
        }
        next = header.end_offset();
      }
    }
    return texts;
  }

  MemoryDisk disk;
  std::vector<Path> directories{"/data"};
  StorageConfig storage;
  std::set<Uuid> deleted_topics;
  PartitionSpec spec{
      .name = {"t", 0},
      .topic_id = {{1}},
      .node = BrokerId{1},
      .registration = {.leader = BrokerId{1}, .replicas = {BrokerId{1}}, .isr = {BrokerId{1}}}};
  records::Codec codec = records::Codec::none;
  Timestamp now{std::chrono::days{20'000}};
  std::optional<Partitions> partitions;
  std::shared_ptr<Partition> partition;

 private:
  static void add_texts(const records::Batch& batch, Offset from, Texts& texts) {
    records::RecordReader reader{batch};
    while (const records::Record* record = reader.next()) {
      if (record->offset < from) continue;
      texts.push_back(record->value ? fmt::format("{}={}", *record->key, *record->value)
                                    : std::string{*record->key});
    }
  }
};

}  // namespace twinlog::engine
