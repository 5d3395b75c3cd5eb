#include "mirror/model/schema_ids.h"

#include "common/base/binary.h"
#include "common/base/error.h"

namespace twinlog::mirror {

SchemaId schema_id_in(std::optional<std::string_view> bytes) {
  if (!bytes || bytes->size() < schema_prefix_size || bytes->front() != 0) return {};
  const auto id = BinaryReader{bytes->substr(1)}.big_endian<std::int32_t>();
  return id > 0 ? SchemaId{id} : SchemaId{};
}

void SchemaTranslator::insist_on(std::int32_t partition) {
  const auto index = static_cast<std::size_t>(partition);
  end_ = index < topic_.ends.size() ? topic_.ends[index] : Offset{};
}

// Unknown if the bytes stay as they are.
SchemaId SchemaTranslator::translate(std::optional<std::string_view> bytes, TopicSchemas::Subject subject,
                                     Offset offset) const {
  const SchemaId id = schema_id_in(bytes);
  if (!id.known() || subject == TopicSchemas::Subject::excluded) return {};
  const bool has_subject = subject == TopicSchemas::Subject::copied;
  const auto mapped = ids_->find(id);
  if (mapped != ids_->end() && (has_subject || mapped->second.is_record_named)) {
    // Kafka's LongSerializer writes many numbers with the same first bytes.
    if (has_subject || bytes->size() != sizeof(std::int64_t) || mapped->second.id == id)
      return mapped->second.id;
    if (!end_) return {};
    throw Error(
        "8 bytes of the record at offset {} may be a number, or data of the schema {}; for numbers add "
        "TOPIC-key or "
        "TOPIC-value to `subjects.exclude`, and else register the schema under that subject too",
        offset.value, id.value);
  }
  if (!end_) return {};
  const bool is_new = offset >= *end_;
  const std::int64_t highest = ids_->empty() ? 0 : ids_->rbegin()->first.value;
  if (is_new && (has_subject || !end_->known() || id.value <= highest + most_new_schema_ids))
    throw Error(ErrorKind::retriable, "it waits for the next schema sync, which may bring the id {}",
                id.value);
  if (!has_subject) return {};
  throw Error(
      "the record at offset {} has the schema id {}, which no copied subject has; add its subject to "
      "`subjects`, "
      "or move the link past it with `twinlog reset`",
      offset.value, id.value);
}

void SchemaTranslator::apply(records::Record& record) const {
  const SchemaId key_id = translate(record.key, topic_.key_subject, record.offset);
  const SchemaId value_id = translate(record.value, topic_.value_subject, record.offset);
  if (!key_id.known() && !value_id.known()) return;
  const auto bytes = std::make_shared<std::string>();
  const auto add = [&](std::string_view original, SchemaId id) {
    const std::size_t start = bytes->size();
    bytes->append(original);
    for (std::size_t index = 1; id.known() && index < schema_prefix_size; ++index)
      (*bytes)[start + index] = static_cast<char>(id.value >> (8 * (schema_prefix_size - 1 - index)));
  };
  add(record.key.value_or(""), key_id);
  const std::size_t key_size = bytes->size();
  add(record.value.value_or(""), value_id);
  if (record.key) record.key = std::string_view{*bytes}.substr(0, key_size);
  if (record.value) record.value = std::string_view{*bytes}.substr(key_size);
  record.edited = bytes;
}

void KnownSchemas::map(SchemaId source, MappedSchema target) {
  if (ids_.use_count() > 1) ids_ = std::make_shared<SchemaIdMap>(*ids_);
  (*ids_)[source] = target;
}

SchemaTranslator KnownSchemas::translator(const std::string& topic) const {
  const auto found = topics.find(topic);
  return {ids_, found == topics.end() ? TopicSchemas{} : found->second};
}

std::string KnownSchemas::failure_of(const std::string& topic) const {
  const auto found = topics.find(topic);
  return found == topics.end() ? "" : found->second.failure;
}

}  // namespace twinlog::mirror
