#pragma once

// The transforms and predicates of Kafka Connect that Twinlog has equivalents for.

#include <string>
#include <variant>
#include <vector>

#include "common/records/record.h"
#include "mirror/model/pattern.h"
#include "mirror/model/schema_ids.h"

namespace twinlog::mirror {

struct Always {
  friend bool operator==(const Always&, const Always&) = default;
};
struct TopicNameMatches {
  Pattern pattern;
  friend bool operator==(const TopicNameMatches&, const TopicNameMatches&) = default;
};
struct HasHeaderKey {
  std::string name;
  friend bool operator==(const HasHeaderKey&, const HasHeaderKey&) = default;
};
struct RecordIsTombstone {
  friend bool operator==(const RecordIsTombstone&, const RecordIsTombstone&) = default;
};
using Predicate = std::variant<Always, TopicNameMatches, HasHeaderKey, RecordIsTombstone>;

// Whether records of one topic can differ in it.
bool looks_at_records(const Predicate& predicate);

struct RegexRouter {
  Pattern regex;
  std::string replacement;
  friend bool operator==(const RegexRouter&, const RegexRouter&) = default;
};
struct InsertHeader {
  std::string name;
  std::string value;
  friend bool operator==(const InsertHeader&, const InsertHeader&) = default;
};
struct DropHeaders {
  std::vector<std::string> names;
  friend bool operator==(const DropHeaders&, const DropHeaders&) = default;
};
struct DropRecord {  // Connect's Filter.
  friend bool operator==(const DropRecord&, const DropRecord&) = default;
};
using Action = std::variant<DropRecord, RegexRouter, InsertHeader, DropHeaders>;

// A RegexRouter's predicate does not look at records, because a link has one target.
struct Transform {
  Action action;
  Predicate predicate;
  bool negate = false;
  friend bool operator==(const Transform&, const Transform&) = default;
};

// A chain of transforms as it applies to one topic, with all that depends on names decided.
// It borrows the chain, and so do the headers that it adds.
class RecordEditor {
 public:
  RecordEditor(const std::vector<Transform>& chain, std::string topic);

  // The name after routing.
  [[nodiscard]] const std::string& topic() const { return topic_; }
  void rename(std::string topic) { topic_ = std::move(topic); }
  [[nodiscard]] bool edits_records() const { return !steps_.empty() || schema_ids_.has_value(); }
  // Whether some record could come through as it is.
  [[nodiscard]] bool may_keep_records() const;
  // Whether apply() would neither edit nor drop it.
  [[nodiscard]] bool keeps(const records::Record& record) const;
  void translate_with(SchemaTranslator translator) { schema_ids_ = std::move(translator); }
  // For records that are to be written: apply() throws if it cannot translate one of that partition.
  [[nodiscard]] RecordEditor insisting_on(std::int32_t partition) &&;
  // Edits the record, or returns false to drop it.
  [[nodiscard]] bool apply(records::Record& record) const;
  void translate_schema_ids(records::Record& record) const {
    if (schema_ids_) schema_ids_->apply(record);
  }

 private:
  std::string topic_;
  std::vector<const Transform*> steps_;
  std::optional<SchemaTranslator> schema_ids_;
};

// Whether the chain leaves out some tombstones of the topic that `editor` is for.
bool drops_tombstones(const RecordEditor& editor, const std::vector<Transform>& chain);

}  // namespace twinlog::mirror
