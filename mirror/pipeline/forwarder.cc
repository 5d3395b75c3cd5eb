#include "mirror/pipeline/forwarder.h"

#include "common/client/committed_filter.h"
#include "common/records/old_messages.h"
#include "common/records/record_reader.h"

namespace twinlog::mirror {
namespace {

using records::Codec;

bool suits_target(const records::BatchHeader& header, SourceOffset from, const ForwardRules& rules) {
  const bool has_gaps = header.record_count - 1 != header.last_offset_delta;
  // Under LogAppendTime the records still hold their producer's times, which a plain target would show.
  const bool hides_times = header.log_append_time && !rules.target_stamps_time;
  return !rules.re_encodes && !has_gaps && !hides_times && header.base_offset >= on_wire(from) &&
         rules.codecs.for_batch(header.codec) == header.codec;
}

// A batch that unpacks to much counts as changed, since re-encoding can stop inside it.
bool keeps_all_records(const records::Batch& batch, const RecordEditor& editor, EncodingLimit& limit) {
  constexpr std::size_t most_unpacked = std::size_t{16} << 20;
  if (!editor.edits_records()) return true;
  if (!editor.may_keep_records() || limit.is_reached()) return false;
  try {
    records::RecordReader reader{batch, most_unpacked, records::Unpacking::in_pieces};
    limit.spend(0, reader.bytes_at_hand());
    while (const records::Record* record = reader.next()) {
      if (!editor.keeps(*record)) return false;
    }
    return true;
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::malformed)) throw;
    return false;
  }
}

// Returns where it stopped: at the batch's end, or earlier at the limit. Adds nothing if it throws.
SourceOffset re_encode(const records::Batch& batch, const ForwardRules& rules, EncodingLimit& limit,
                       Forwarded& result) {
  const Codec codec = rules.codecs.for_batch(batch.header().codec);
  std::vector<PendingBatch> pending_batches;
  PendingBatchBuilder builder{codec};
  const auto finish_batch = [&] {
    const std::size_t unpacked = builder.unpacked_size();
    pending_batches.push_back(std::exchange(builder, PendingBatchBuilder{codec}).finish());
    limit.spend(pending_batches.back().batch.header().size + sizeof(PendingBatch), unpacked);
  };
  SourceOffset after_last;
  SourceOffset next{batch.header().end_offset().value};
  records::RecordReader reader{batch, records::Unpacking::in_pieces};
  builder.reserve(std::min(reader.bytes_at_hand() + (reader.bytes_at_hand() / 8), rules.batch_bytes));
  Offset lowest = batch.header().base_offset;
  while (records::Record* record = reader.next()) {
    if (record->offset < lowest || record->offset >= batch.header().end_offset()) {
      throw Error(ErrorKind::malformed, "its records' offsets are out of order");
    }
    lowest = record->offset + 1;
    const SourceOffset source{record->offset.value};
    if (source < result.next || !rules.editor.apply(*record)) continue;
    const bool follows_gap = rules.keeps_offsets && !builder.empty() && source != after_last;
    if (follows_gap || !builder.fits(*record, rules.batch_bytes)) {
      finish_batch();
      if (limit.is_reached()) {
        next = source;
        break;
      }
    }
    builder.add(*record, source);
    after_last = source + 1;
  }
  if (!builder.empty()) finish_batch();
  std::ranges::move(pending_batches, std::back_inserter(result.pending_batches));
  return next;
}

// Moves `result.next` past the batch, unless it stops the link or reaches the limit.
void forward_batch(records::Batch batch, bool is_delivered, const ForwardRules& rules, EncodingLimit& limit,
                   Forwarded& result) {
  const records::BatchHeader header = batch.header();
  const SourceOffset end{header.end_offset().value};
  if (result.epochs.empty() || result.epochs.back().epoch != header.leader_epoch) {
    result.epochs.push_back({header.leader_epoch, result.next});
  }
  result.max_timestamp = std::max(result.max_timestamp, header.max_timestamp);
  if (header.transactional) result.last_transaction = std::max(result.last_transaction, header.max_timestamp);
  const bool has_gap =
      header.base_offset > on_wire(result.next) || header.record_count <= header.last_offset_delta;
  if (has_gap && !result.first_gap.known()) result.first_gap = result.next;
  Screening screening{.copies = is_delivered && end > result.next};
  if (screening.copies && rules.screen) {
    screening = rules.screen(header);
    if (!screening.copies && !screening.stop) result.last_left_out = end - 1;
  }
  if (screening.stop) {
    result.stop = std::move(screening.stop);
  } else if (!screening.copies) {
    result.next = std::max(result.next, end);
  } else if (suits_target(header, result.next, rules) && keeps_all_records(batch, rules.editor, limit)) {
    result.pending_batches.push_back(
        {std::move(batch), {{SourceOffset{header.base_offset.value}, header.record_count}}});
    result.next = end;
  } else {
    if (!limit.is_reached()) result.next = re_encode(batch, rules, limit, result);
    result.is_cut_short = result.next < end;
  }
}

// A batch is damaged, or the editor cannot translate one of its records.
LinkStop stop_before(SourceOffset offset, const Error& failure) {
  if (!failure.is(ErrorKind::malformed))
    return {failure.is(ErrorKind::retriable) ? StopCause::transient : StopCause::blocked, failure.what(),
            offset};
  return {StopCause::blocked,
          fmt::format("CORRUPT_MESSAGE: the source's batch is damaged ({}); repair the source's log, or move "
                      "the link past it with `twinlog reset`",
                      failure.what()),
          offset};
}

}  // namespace

Codec CodecChoice::for_batch(Codec own) const {
  for (const Codec codec : {wanted.value_or(own), Codec::gzip}) {
    if (!refused.contains(codec)) return codec;
  }
  return Codec::none;
}

Forwarded forward(const protocol::FetchResponse::Partition& fetched, SourceOffset from,
                  const ForwardRules& rules, std::int64_t waiting) {
  EncodingLimit limit{std::size_t{8} << 20};
  return forward(fetched, from, rules, waiting, limit);
}

Forwarded forward(const protocol::FetchResponse::Partition& fetched, SourceOffset from,
                  const ForwardRules& rules, std::int64_t waiting, EncodingLimit& limit) {
  Forwarded result{.next = from};
  client::CommittedFilter committed{fetched};
  records::ConvertingSplitter splitter{fetched.records.bytes, on_wire(from)};
  try {
    while (!result.stop && !result.is_cut_short) {
      const bool converts = splitter.at_old_format();
      result.is_cut_short = converts && limit.is_reached();
      std::optional<records::Batch> batch = result.is_cut_short ? std::nullopt : splitter.next();
      if (!batch) break;
      // Checked first, since a damaged header could pass records off as a marker.
      if (!batch->crc_matches()) throw Error(ErrorKind::malformed, "its CRC does not match");
      const std::size_t size = batch->header().size;
      const bool is_delivered = committed.delivers(*batch);
      forward_batch(std::move(*batch), is_delivered, rules, limit, result);
      if (converts) limit.spend(size, records::converted_batch_size);
      result.bytes_read += size;
    }
  } catch (const Error& failure) {
    result.stop = stop_before(result.next, failure);
  }
  if (rules.joins_tiny && fetched.high_watermark - on_wire(from) + waiting >= far_behind)
    result.pending_batches = join_tiny(std::move(result.pending_batches), rules.keeps_offsets,
                                       rules.batch_bytes, rules.tiny_bytes);
  return result;
}

ForwardCost cost_of(const protocol::FetchResponse::Partition& fetched, SourceOffset from,
                    const ForwardRules& rules) {
  constexpr std::size_t heavy_plain_bytes = std::size_t{64} << 10;
  constexpr std::size_t heavy_packed_bytes = std::size_t{4} << 10;
  std::size_t plain = 0;
  std::size_t packed = 0;
  records::BatchSplitter splitter{fetched.records.bytes};
  try {
    while (const std::optional<records::Batch> batch = splitter.next()) {
      const records::BatchHeader& header = batch->header();
      if (header.end_offset() <= on_wire(from)) continue;
      const bool is_opened = !suits_target(header, from, rules) || rules.editor.edits_records();
      if (is_opened && header.codec != Codec::none) {
        packed += header.size;
      } else if (is_opened || is_tiny(header, rules.tiny_bytes)) {
        plain += header.size;
      }
    }
    if (splitter.at_old_format()) packed += splitter.bytes_left();
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::malformed)) throw;
    packed += splitter.bytes_left();
  }
  return {packed > 0 || plain >= heavy_plain_bytes,
          packed >= heavy_packed_bytes || plain >= heavy_plain_bytes};
}

}  // namespace twinlog::mirror
