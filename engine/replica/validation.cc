#include "engine/replica/validation.h"

#include <algorithm>

#include "common/records/batch_builder.h"
#include "common/records/record_reader.h"

namespace twinlog::engine {
namespace {

using protocol::ErrorCode;
using records::Batch;
using records::BatchHeader;
using records::Codec;

constexpr std::size_t max_record_errors = 1000;
constexpr std::int64_t largest_kept_offset = std::int64_t{1} << 62;

// What one pass over the records found.
struct RecordScan {
  BatchError refusal;
  Timestamp newest = no_timestamp;
  bool misnumbered = false;
  bool numbering_restarts = false;
};

std::optional<BatchError> check_size(const Batch& batch, const TopicConfig& config) {
  if (std::ssize(batch.bytes()) <= config.max_message_bytes) return std::nullopt;
  return BatchError{ErrorCode::message_too_large,
                    fmt::format("The batch has {} bytes, and the topic's max.message.bytes is {}.",
                                batch.bytes().size(), config.max_message_bytes)};
}

std::optional<BatchError> check_header(const Batch& batch, const TopicConfig& config) {
  const BatchHeader& header = batch.header();
  const auto invalid = [](const char* reason) { return BatchError{ErrorCode::invalid_record, reason}; };
  const bool keeps_offset = header.leader_epoch == records::keeps_its_offset;
  if (config.keeps_offsets && !keeps_offset) {
    return BatchError{ErrorCode::policy_violation,
                      "The topic is a mirror that keeps its source's offsets. It takes other writers after "
                      "`twinlog failover`."};
  }
  if (config.is_fenced && !keeps_offset && header.leader_epoch != records::written_by_mirror) {
    return BatchError{ErrorCode::policy_violation,
                      "The topic is fenced, because it is live on another site. Write to it there."};
  }
  if (keeps_offset && !config.keeps_offsets) {
    return BatchError{ErrorCode::invalid_request,
                      fmt::format("The topic does not have {}=true.", records::keeps_offsets_key)};
  }
  if (keeps_offset ? header.base_offset.value > largest_kept_offset : header.base_offset != Offset{0})
    return invalid("A produced batch must have the base offset 0.");
  if (auto too_large = check_size(batch, config)) return too_large;
  if (!batch.crc_matches()) return BatchError{ErrorCode::corrupt_message, "The batch fails its CRC."};
  // The mirror moves the log's end past the source's last markers with an empty batch.
  if (header.record_count < (keeps_offset ? 0 : 1)) return invalid("The batch holds no record.");
  if (header.last_offset_delta != std::max(header.record_count - 1, 0)) {
    return invalid("The batch's range of offsets does not match its count of records.");
  }
  if (header.control) return invalid("Clients may not write control records.");
  if (header.producer.id.known() && !header.producer.sequence.known()) {
    return invalid("The batch has a producer id and no sequence.");
  }
  if (header.log_append_time && config.timestamp_type == TimestampType::log_append_time) {
    return BatchError{ErrorCode::invalid_timestamp, "Only the broker may mark a batch LogAppendTime."};
  }
  return std::nullopt;
}

// Compares without subtracting the record's time, which may be anything.
bool in_time(Timestamp time, const TopicConfig& config, Timestamp now) {
  if (config.timestamp_type == TimestampType::log_append_time || time == no_timestamp) return true;
  return time > now ? time - now <= config.timestamp_after_max : time >= now - config.timestamp_before_max;
}

void add_record_error(BatchError& refusal, ErrorCode error, std::int32_t index, std::string reason) {
  if (refusal.records.empty()) refusal.reason = fmt::format("Record {} was refused: {}", index, reason);
  if (refusal.error != ErrorCode::invalid_timestamp) refusal.error = error;
  if (refusal.records.size() < max_record_errors) refusal.records.push_back({index, std::move(reason)});
}

RecordScan scan_records(records::RecordReader& reader, Offset base, const TopicConfig& config,
                        Timestamp now) {
  RecordScan found;
  std::int32_t index = 0;
  for (const records::Record* record = reader.next(); record != nullptr; record = reader.next(), ++index) {
    if (config.cleanup_policy.compact && !record->key) {
      add_record_error(found.refusal, ErrorCode::invalid_record, index, "A compacted topic needs a key.");
    } else if (!in_time(record->timestamp, config, now)) {
      add_record_error(found.refusal, ErrorCode::invalid_timestamp, index,
                       fmt::format("The timestamp {} is further from the broker's time, {}, than "
                                   "message.timestamp.{}.max.ms allows.",
                                   epoch_ms(record->timestamp), epoch_ms(now),
                                   record->timestamp > now ? "after" : "before"));
    }
    found.newest = std::max(found.newest, record->timestamp);
    found.misnumbered |= record->offset != base + index;
    found.numbering_restarts |= index > 0 && record->offset == base;
  }
  return found;
}

Batch encode_again(const Batch& batch, Codec codec, std::size_t unpacked_limit) {
  BatchHeader header = batch.header();
  header.codec = codec;
  records::BatchBuilder builder{header};
  records::RecordReader reader{batch, unpacked_limit};
  while (const records::Record* record = reader.next()) builder.add(*record);
  return builder.finish();
}

}  // namespace

CheckedBatch single_batch(const Bytes& records, bool zstd_allowed) try {
  records::BatchSplitter splitter{records};
  std::optional<Batch> batch = splitter.next();
  if (!batch || splitter.next() || splitter.at_old_format()) {
    return BatchError{ErrorCode::invalid_record, "Each partition takes exactly one batch, of magic 2."};
  }
  if (batch->header().codec == Codec::zstd && !zstd_allowed) {
    return BatchError{ErrorCode::unsupported_compression_type, "zstd needs Produce version 7 or later."};
  }
  return std::move(*batch);
} catch (const Error& fault) {
  if (!fault.is(ErrorKind::malformed)) throw;
  return BatchError{ErrorCode::corrupt_message, fault.what()};
}

CheckedBatch validate(Batch batch, const TopicConfig& config, Timestamp now, std::size_t unpacked_limit) {
  if (auto refusal = check_header(batch, config)) return std::move(*refusal);
  BatchHeader header = batch.header();
  if (std::exchange(header.log_append_time, false)) batch.rewrite_header(header);

  RecordScan found;
  ErrorCode if_malformed = ErrorCode::unknown_server_error;
  try {
    records::RecordReader reader{batch, unpacked_limit};
    if_malformed = ErrorCode::invalid_record;
    found = scan_records(reader, header.base_offset, config, now);
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::malformed)) throw;
    return BatchError{if_malformed, fault.what()};
  }
  if (found.refusal.error != ErrorCode::none) return std::move(found.refusal);
  if (found.misnumbered && header.codec != Codec::none) {
    // Kafka reads only the first frame of joined lz4 payloads, and so finds records missing.
    const bool joined_lz4 = header.codec == Codec::lz4 && found.numbering_restarts;
    return BatchError{joined_lz4 ? ErrorCode::invalid_record : ErrorCode::unknown_server_error,
                      "The records of a batch must have the offsets 0, 1, 2 and so on."};
  }

  // Kafka accepts misnumbered plain records too, but stores the wrong offsets.
  const Codec codec = config.compression.value_or(header.codec);
  if (found.misnumbered || codec != header.codec) {
    batch = encode_again(batch, codec, unpacked_limit);
    if (auto too_large = check_size(batch, config)) return std::move(*too_large);
  }
  header = batch.header();
  header.log_append_time = config.timestamp_type == TimestampType::log_append_time;
  header.max_timestamp = header.log_append_time ? now : found.newest;
  batch.rewrite_header(header);
  return batch;
}

}  // namespace twinlog::engine
