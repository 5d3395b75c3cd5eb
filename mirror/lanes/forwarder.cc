#include "mirror/lanes/forwarder.h"

#include "common/client/committed_filter.h"
#include "common/records/record_reader.h"

namespace twinlog::mirror {
namespace {

using records::Codec;

bool can_go_unopened(const records::BatchHeader& header, SourceOffset from, const ForwardRules& rules) {
  const bool has_gaps = header.record_count - 1 != header.last_offset_delta;
  // Under LogAppendTime the records still hold their producer's times, which a plain target would show.
  const bool hides_times = header.log_append_time && !rules.target_stamps_time;
  return !rules.re_encodes && !has_gaps && !hides_times && header.base_offset >= on_wire(from) &&
         !rules.editor.edits_records() && rules.codecs.for_batch(header.codec) == header.codec;
}

std::vector<Parcel> re_encode(const records::Batch& batch, SourceOffset from, const ForwardRules& rules) {
  const Codec codec = rules.codecs.for_batch(batch.header().codec);
  std::vector<Parcel> parcels;
  ParcelBuilder builder{codec};
  SourceOffset after_last;
  records::RecordReader reader{batch};
  Offset lowest = batch.header().base_offset;
  while (records::Record* record = reader.next()) {
    if (record->offset < lowest || record->offset >= batch.header().end_offset()) {
      throw Malformed("its records' offsets are out of order");
    }
    lowest = record->offset + 1;
    const SourceOffset source{record->offset.value};
    if (source < from || !rules.editor.apply(*record)) continue;
    if (rules.keeps_offsets && !builder.empty() && source != after_last)
      parcels.push_back(std::exchange(builder, ParcelBuilder{codec}).finish());
    builder.add(*record, source);
    after_last = source + 1;
  }
  if (!builder.empty()) parcels.push_back(std::move(builder).finish());
  return parcels;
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
  Forwarded result{.next = from};
  client::CommittedFilter committed{fetched};
  records::BatchSplitter splitter{fetched.records.bytes};
  try {
    while (auto batch = splitter.next()) {
      // Checked first, since a damaged header could pass records off as a marker.
      if (!batch->crc_matches()) throw Malformed("its CRC does not match");
      const records::BatchHeader header = batch->header();
      const SourceOffset end{header.end_offset().value};
      if (result.epochs.empty() || result.epochs.back().epoch != header.leader_epoch) {
        result.epochs.push_back({header.leader_epoch, result.next});
      }
      const bool has_gap =
          header.base_offset > on_wire(result.next) || header.record_count <= header.last_offset_delta;
      if (has_gap && !result.first_gap.known()) result.first_gap = result.next;
      Screening screening{.copies = committed.delivers(*batch) && end > result.next};
      if (screening.copies && rules.screen) screening = rules.screen(header);
      if (screening.stop) {
        result.stop = std::move(screening.stop);
        break;
      }
      if (screening.copies) {
        if (can_go_unopened(header, result.next, rules)) {
          result.parcels.push_back(
              {std::move(*batch), {{SourceOffset{header.base_offset.value}, header.record_count}}});
        } else {
          std::ranges::move(re_encode(*batch, result.next, rules), std::back_inserter(result.parcels));
        }
      }
      result.next = std::max(result.next, end);
    }
    if (splitter.at_old_format()) {
      result.stop = {StopCause::old_format, "the source holds messages from before Kafka 0.11", result.next};
    }
  } catch (const Malformed& damage) {
    result.stop = {
        StopCause::blocked,
        fmt::format("CORRUPT_MESSAGE: the source's batch is damaged ({}); mend the source's log, or move "
                    "the link past it with `twinlog reset`",
                    damage.what()),
        result.next};
  }
  if (rules.joins_tiny && fetched.high_watermark - on_wire(from) + waiting >= far_behind)
    result.parcels = join_tiny(std::move(result.parcels), rules.keeps_offsets);
  return result;
}

bool is_heavy(const protocol::FetchResponse::Partition& fetched, const ForwardRules& rules) {
  constexpr std::size_t least_bytes = std::size_t{64} << 10;
  if (fetched.records.bytes.size() < least_bytes) return false;
  try {
    const records::BatchHeader header = records::read_header(fetched.records.bytes.view());
    return is_tiny(header) || !can_go_unopened(header, SourceOffset{header.base_offset.value}, rules);
  } catch (const Malformed&) {
    return false;
  }
}

}  // namespace twinlog::mirror
