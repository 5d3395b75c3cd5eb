#include "common/records/marker.h"

#include "common/records/batch_builder.h"
#include "common/records/record_reader.h"

namespace twinlog::records {
namespace {

constexpr std::int16_t control_version = 0;
constexpr std::int16_t abort_type = 0;
constexpr std::int16_t commit_type = 1;

}  // namespace

Batch marker_batch(const Marker& marker, Timestamp now) {
  std::string key;
  append_big_endian(key, control_version);
  append_big_endian(key, marker.commit ? commit_type : abort_type);
  std::string value;
  append_big_endian(value, control_version);
  append_big_endian(value, marker.coordinator_epoch);

  BatchBuilder builder{
      {.transactional = true, .control = true, .producer = {marker.producer_id, marker.producer_epoch}}};
  builder.add({.timestamp = now, .key = key, .value = value});
  return builder.finish();
}

std::optional<Marker> read_marker(const Batch& batch) {
  const BatchHeader& header = batch.header();
  if (!header.control) return std::nullopt;
  RecordReader reader{batch};
  const Record* record = reader.next();
  if (record == nullptr) return std::nullopt;

  BinaryReader key{record->key.value_or("")};
  key.take(sizeof control_version);
  const auto type = key.big_endian<std::int16_t>();
  if (type != abort_type && type != commit_type) return std::nullopt;
  BinaryReader value{record->value.value_or("")};
  value.take(sizeof control_version);
  return Marker{header.producer.id, header.producer.epoch, type == commit_type,
                value.big_endian<std::int32_t>()};
}

}  // namespace twinlog::records
