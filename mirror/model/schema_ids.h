#pragma once

// Schema ids in records, as Confluent's serializers write them: a zero byte, and then the id in four bytes.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/protocol/field.h"
#include "common/records/record.h"

namespace twinlog::mirror {

using SchemaId = Strong<struct SchemaIdTag, std::int32_t>;

inline constexpr std::size_t schema_prefix_size = 5;
// No registry issues this many ids between two syncs, so bytes that give a higher one are no id.
inline constexpr std::int64_t most_new_schema_ids = 10'000;

// Unknown if the bytes cannot begin with one. Other data can look as if it did.
SchemaId schema_id_in(std::optional<std::string_view> bytes);

struct MappedSchema {
  SchemaId id;                   // On the target.
  bool is_record_named = false;  // Its subject names no topic, so any topic may hold it.

  static void fields(auto& m, auto& field) { protocol::each(field, m.id, m.is_record_named); }
  friend bool operator==(const MappedSchema&, const MappedSchema&) = default;
};

using SchemaIdMap = std::map<SchemaId, MappedSchema>;

// What the last sync found for a source topic.
struct TopicSchemas {
  enum class Subject : std::int8_t { none, copied, excluded };

  Subject key_subject{};
  Subject value_subject{};
  std::vector<Offset> ends;  // By partition: the registry was read after all before these was written.
  std::string failure;       // Why its links must not copy.

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.key_subject, m.value_subject, m.ends, m.failure);
  }
  friend bool operator==(const TopicSchemas&, const TopicSchemas&) = default;
};

// Replaces the ids in one topic's keys and values. It keeps what was known when it was made, so any thread
// may use it.
class SchemaTranslator {
 public:
  SchemaTranslator(std::shared_ptr<const SchemaIdMap> ids, TopicSchemas topic)
      : ids_(std::move(ids)), topic_(std::move(topic)) {}

  // From here on apply() throws for an id that it cannot translate, with ErrorKind::retriable if the next
  // sync may bring it. Otherwise it leaves such an id as it is.
  void insist_on(std::int32_t partition);
  void apply(records::Record& record) const;

 private:
  [[nodiscard]] SchemaId translate(std::optional<std::string_view> bytes, TopicSchemas::Subject subject,
                                   Offset offset) const;

  std::shared_ptr<const SchemaIdMap> ids_;
  TopicSchemas topic_;
  std::optional<Offset> end_;
};

class KnownSchemas {
 public:
  void map(SchemaId source, MappedSchema target);
  [[nodiscard]] const SchemaIdMap& ids() const { return *ids_; }
  [[nodiscard]] SchemaTranslator translator(const std::string& topic) const;
  [[nodiscard]] std::string failure_of(const std::string& topic) const;

  std::map<std::string, TopicSchemas> topics;

 private:
  std::shared_ptr<SchemaIdMap> ids_ = std::make_shared<SchemaIdMap>();  // Copied before a change, if shared.
};

}  // namespace twinlog::mirror
