// Record batches, through the splitter, every codec, the record reader and the broker's validation.

#include "common/records/batch_builder.h"
#include "common/records/crc32c.h"
#include "common/records/old_messages.h"
#include "common/records/record_reader.h"
#include "engine/replica/producer_states.h"
#include "engine/replica/validation.h"
#include "fuzz.h"
#include "tests/unit/support/old_messages.h"

namespace twinlog {
namespace {

using records::Batch;
using records::Codec;

constexpr std::size_t unpacked_limit = 1 << 20;
constexpr Timestamp now{std::chrono::days{20'000}};

Codec pick_codec(FuzzedDataProvider& input) { return static_cast<Codec>(input.ConsumeIntegralInRange(0, 4)); }

// A fuzzer cannot guess a CRC, and seldom a valid compressed stream, so this makes both and then spoils the
// second.
Bytes sealed_batch(FuzzedDataProvider& input) {
  records::BatchHeader header{
      .codec = pick_codec(input),
      .log_append_time = input.ConsumeBool(),
      .control = input.ConsumeBool(),
      .last_offset_delta = input.ConsumeIntegralInRange(0, 5),
      .base_timestamp = Timestamp{Duration{input.ConsumeIntegral<std::int64_t>()}},
      .producer = {ProducerId{1}, ProducerEpoch{0}, Sequence{input.ConsumeIntegral<int>()}}};
  header.record_count = header.last_offset_delta + 1;
  const auto place = input.ConsumeIntegral<std::uint8_t>();
  const auto bits = input.ConsumeIntegral<char>();
  const bool packs = input.ConsumeBool();
  std::string payload = input.ConsumeRemainingBytesAsString();
  if (packs && header.codec != Codec::none) payload = compress(header.codec, payload).view();
  if (place < payload.size()) payload[place] ^= bits;

  std::string bytes = std::string(records::batch_header_size, '\0') + payload;
  header.size = bytes.size();
  write_header(header, bytes.data());
  header.crc = records::crc32c(std::string_view{bytes}.substr(records::batch_checked_position));
  write_header(header, bytes.data());
  return Bytes{bytes};
}

// Likewise a message from before Kafka 0.11, alone or inside a wrapper.
Bytes sealed_old_message(FuzzedDataProvider& input) {
  const int magic = input.ConsumeIntegralInRange(0, 1);
  const Codec codec = pick_codec(input);
  std::string value;
  for (int count = input.ConsumeIntegralInRange(0, 3); count > 0; --count)
    value += testing::old_message(magic, input.ConsumeIntegral<std::int64_t>(),
                                  input.ConsumeRandomLengthString(20));
  value += input.ConsumeRandomLengthString(100);
  if (input.ConsumeBool()) value = compress(codec, value).view();
  return Bytes{
      testing::old_message(magic, input.ConsumeIntegral<std::int64_t>(), value, static_cast<int>(codec))};
}

void read_all(const Batch& batch) {
  records::RecordReader reader{batch, unpacked_limit};
  records::BatchBuilder builder;
  while (const records::Record* record = reader.next()) builder.add(*record);
  require(builder.finish().header().record_count == batch.header().record_count, "no record is lost");
  records::read_marker(batch);
}

void check_accepted(const Batch& batch) {
  require(batch.crc_matches(), "an accepted batch matches its CRC");
  records::RecordReader reader{batch};
  Offset next{0};
  while (const records::Record* record = reader.next()) {
    require(record->offset == next, "accepted records are numbered in order");
    require(record->timestamp <= batch.header().max_timestamp, "the header has the greatest timestamp");
    next = next + 1;
  }
  require(next == batch.header().end_offset(), "the header has the last offset");
  engine::ProducerStates producers;
  producers.apply(batch);
  require(!batch.header().producer.id.known() || producers.find_duplicate(batch.header()) != nullptr,
          "a repeat is known");
}

}  // namespace

void fuzz(FuzzedDataProvider& input) {
  engine::TopicConfig config;
  config.cleanup_policy.compact = input.ConsumeBool();
  if (input.ConsumeBool()) config.compression = pick_codec(input);
  if (input.ConsumeBool()) config.timestamp_type = engine::TimestampType::log_append_time;
  const auto unsealed = [](FuzzedDataProvider& rest) { return Bytes{rest.ConsumeRemainingBytesAsString()}; };
  const Bytes bytes = input.PickValueInArray({&sealed_batch, &sealed_old_message, +unsealed})(input);

  allowing([&] {
    records::ConvertingSplitter splitter{bytes, Offset{0}};
    while (const auto batch = splitter.next()) read_all(*batch);
  });
  engine::CheckedBatch checked = engine::single_batch(bytes, true);
  if (const Batch* batch = std::get_if<Batch>(&checked))
    checked = validate(*batch, config, now, unpacked_limit);
  if (const Batch* batch = std::get_if<Batch>(&checked)) check_accepted(*batch);
}

}  // namespace twinlog
