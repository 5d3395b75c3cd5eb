#include "mirror/state/mm2_formats.h"

#include "common/base/json.h"
#include "common/protocol/decoder.h"
#include "common/protocol/encoder.h"

namespace twinlog::mirror::mm2 {
namespace {

constexpr protocol::Format format{};
constexpr std::int16_t version = 0;
constexpr std::string_view restarts_header = "twinlog.restarts";

std::string join(const auto&... values) { return (protocol::encode(values, format) + ...); }

// False unless the bytes are exactly these values.
bool split(std::optional<std::string_view> bytes, auto&... values) {
  try {
    protocol::Decoder decoder{Bytes{std::string{bytes.value_or("")}}, format};
    (decoder.get(values), ...);
    return decoder.done();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

client::Message heartbeat(const std::string& source_alias, const std::string& target_alias, Timestamp time) {
  return {join(source_alias, target_alias), join(version, time)};
}

std::string restarts_of_local(const Uuid& topic_id) {
  return fmt::format("{:02x}", fmt::join(topic_id.bytes, ""));
}

client::Message to_message(const Checkpoint& checkpoint) {
  client::Message message{join(checkpoint.group, checkpoint.partition.topic, checkpoint.partition.partition),
                          join(version, checkpoint.upstream, checkpoint.downstream, checkpoint.metadata)};
  if (!checkpoint.restarts.empty()) message.headers = {{restarts_header, checkpoint.restarts}};
  return message;
}

client::Message to_message(const OffsetSync& sync) {
  return {join(sync.partition.topic, sync.partition.partition), join(sync.upstream, sync.downstream)};
}

std::optional<Checkpoint> read_checkpoint(const records::Record& record) {
  Checkpoint read;
  std::int16_t stated_version = -1;
  if (split(record.key, read.group, read.partition.topic, read.partition.partition) &&
      split(record.value, stated_version, read.upstream, read.downstream, read.metadata) &&
      stated_version == version) {
    read.restarts = record.header(restarts_header).value_or("");
    return read;
  }
  return std::nullopt;
}

client::Message no_checkpoint(const GroupPartition& name) {
  return {join(name.group, name.partition.topic, name.partition.partition), ""};
}

std::optional<GroupPartition> read_checkpoint_key(const records::Record& record) {
  GroupPartition name;
  if (split(record.key, name.group, name.partition.topic, name.partition.partition)) return name;
  return std::nullopt;
}

std::optional<OffsetSync> read_offset_sync(const records::Record& record) {
  OffsetSync read;
  if (split(record.key, read.partition.topic, read.partition.partition) &&
      split(record.value, read.upstream, read.downstream)) {
    return read;
  }
  return std::nullopt;
}

std::string position_key(std::string_view connector, std::string_view source_alias,
                         const TopicPartition& source) {
  const Json::Object partition{
      {"cluster", source_alias}, {"partition", source.partition}, {"topic", source.topic}};
  return Json{Json::Array{connector, partition}}.dump();
}

std::string position_value(SourceOffset next) {
  return Json{Json::Object{{"offset", next.value - 1}}}.dump();
}

std::optional<SourceOffset> read_position_value(std::optional<std::string_view> value) {
  if (!value) return std::nullopt;
  try {
    const auto last = Json::parse(*value)["offset"].value_or<std::int64_t>(-1);
    if (last < 0 || last == std::numeric_limits<std::int64_t>::max()) return std::nullopt;
    return SourceOffset{last + 1};
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace twinlog::mirror::mm2
