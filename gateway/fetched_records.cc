#include "gateway/fetched_records.h"

#include "common/client/committed_filter.h"
#include "common/records/batch_builder.h"
#include "common/records/marker.h"
#include "common/records/record_reader.h"

namespace twinlog::gateway {
namespace {

using Fetched = protocol::FetchResponse::Partition;

// Neither field is under the batch's CRC.
void restamp(const records::Batch& batch, Offset base_offset, LeaderEpoch epoch) {
  store_big_endian(batch.bytes().data(), base_offset.value);
  store_big_endian(batch.bytes().data() + records::batch_prefix_size, epoch.value);
}

// For records from before the era's start. A transaction there may have lost its marker, so the gateway
// leaves out what was aborted, and the client need not.
class MappedBatches {
 public:
  MappedBatches(const ClientOffsets& offsets, const Era& era, Offset asked)
      : offsets_(&offsets), era_(&era), end_(asked) {}

  void add(const records::Batch& batch) {
    const records::BatchHeader& header = batch.header();
    const std::optional<mirror::Run> run = offsets_->run_at(header.base_offset);
    if (!run || header.end_offset() > on_wire(run->target_end())) return add_each_record(batch);
    const Offset base_offset = offsets_->to_client(header.base_offset);
    restamp(batch, base_offset, era_->to_client(header.leader_epoch));
    bytes_ += batch.bytes().view();
    end_ = base_offset + header.last_offset_delta + 1;
  }

  // A client passes a marker without delivering it. So it comes to offsets that follow a gap, as to the end.
  Bytes finish(Offset next, LeaderEpoch epoch) && {
    if (end_.known() && next > end_) {
      const records::Batch marker =
          records::marker_batch({ProducerId{0}, ProducerEpoch{0}, true}, no_timestamp);
      restamp(marker, next - 1, epoch);
      bytes_ += marker.bytes().view();
    }
    return Bytes{std::move(bytes_)};
  }

 private:
  void add_each_record(const records::Batch& batch) {
    records::BatchHeader header = batch.header();
    header.leader_epoch = era_->to_client(header.leader_epoch);
    header.last_offset_delta = 0;
    std::optional<records::BatchBuilder> builder;
    std::optional<mirror::Run> run;
    records::RecordReader reader{batch};
    while (records::Record* record = reader.next()) {
      if (!run || record->offset >= on_wire(run->target_end())) run = offsets_->run_at(record->offset);
      if (!run) continue;
      record->offset = on_wire(run->source) + (record->offset - on_wire(run->target));
      if (builder && record->offset - header.base_offset >= INT32_MAX)
        bytes_ += std::exchange(builder, std::nullopt)->finish().bytes().view();
      if (!builder) {
        header.base_offset = record->offset;
        builder.emplace(header);
      }
      builder->add_keeping_offset(*record);
      end_ = record->offset + 1;
    }
    if (builder) bytes_ += builder->finish().bytes().view();
  }

  const ClientOffsets* offsets_;
  const Era* era_;
  Offset end_;  // Where the client goes on after `bytes_`.
  std::string bytes_;
};

void translate_mapped(Fetched& fetched, const std::vector<records::Batch>& batches,
                      const ClientOffsets& offsets, const Era& era, Offset asked) {
  client::CommittedFilter filter{fetched};
  MappedBatches mapped{offsets, era, asked};
  Offset next = offsets.to_site(asked);
  LeaderEpoch epoch;
  for (const records::Batch& batch : batches) {
    next = batch.header().end_offset();
    epoch = era.to_client(batch.header().leader_epoch);
    if (filter.delivers(batch)) mapped.add(batch);
  }
  fetched.records.bytes = std::move(mapped).finish(offsets.to_client(next), epoch);
  if (fetched.aborted_transactions) fetched.aborted_transactions->clear();
}

void translate_records(Fetched& fetched, const ClientOffsets& offsets, const Era& era, Offset asked) {
  const Bytes bytes = fetched.records.bytes;
  records::BatchSplitter splitter{bytes};
  std::vector<records::Batch> batches;
  while (std::optional<records::Batch> batch = splitter.next()) batches.push_back(std::move(*batch));
  if (batches.empty() && splitter.at_old_format())
    throw Error("it reads messages from before Kafka 0.11, which a gateway cannot translate");
  if (batches.empty() && !bytes.empty()) return;

  const auto is_mapped = [&](const protocol::FetchResponse::AbortedTransaction& aborted) {
    return aborted.first_offset < offsets.era_start();
  };
  const bool begins_before_era = batches.empty() ? asked.known() && asked < offsets.base()
                                                 : batches.front().header().base_offset < offsets.era_start();
  if (begins_before_era ||
      (fetched.aborted_transactions && std::ranges::any_of(*fetched.aborted_transactions, is_mapped)))
    return translate_mapped(fetched, batches, offsets, era, asked);

  for (const records::Batch& batch : batches)
    restamp(batch, offsets.to_client(batch.header().base_offset), era.to_client(batch.header().leader_epoch));
  fetched.records.bytes = bytes.slice(0, bytes.size() - splitter.bytes_left());
  if (!fetched.aborted_transactions) return;
  for (auto& aborted : *fetched.aborted_transactions)
    aborted.first_offset = offsets.to_client(aborted.first_offset);
}

}  // namespace

void translate_fetched(Fetched& fetched, const ClientOffsets& offsets, const Era& era, Offset asked) {
  if (era.stored().number.value == 0) return;
  if (fetched.error_code == protocol::ErrorCode::none) translate_records(fetched, offsets, era, asked);
  for (Offset* offset : {&fetched.high_watermark, &fetched.last_stable_offset, &fetched.log_start_offset,
                         &fetched.diverging_epoch.end_offset})
    *offset = offsets.to_client(*offset);
  for (LeaderEpoch* epoch : {&fetched.diverging_epoch.epoch, &fetched.current_leader.leader_epoch})
    *epoch = era.to_client(*epoch);
}

}  // namespace twinlog::gateway
