#include "mirror/model/transform.h"

#include <algorithm>

namespace twinlog::mirror {
namespace {

bool reaches_topic(const Transform& transform, const std::string& topic) {
  const auto* name = std::get_if<TopicNameMatches>(&transform.predicate);
  return name == nullptr || name->pattern.matches(topic) != transform.negate;
}

bool reaches_record(const Transform& transform, const records::Record& record) {
  if (const auto* header = std::get_if<HasHeaderKey>(&transform.predicate)) {
    return (std::ranges::count(record.headers, header->name, &records::Header::key) > 0) != transform.negate;
  }
  if (std::holds_alternative<RecordIsTombstone>(transform.predicate)) {
    return !record.value.has_value() != transform.negate;
  }
  return true;
}

}  // namespace

bool looks_at_records(const Predicate& predicate) {
  return std::holds_alternative<HasHeaderKey>(predicate) ||
         std::holds_alternative<RecordIsTombstone>(predicate);
}

RecordEditor::RecordEditor(const std::vector<Transform>& chain, std::string topic)
    : topic_(std::move(topic)) {
  for (const Transform& transform : chain) {
    if (!reaches_topic(transform, topic_)) continue;
    const auto* router = std::get_if<RegexRouter>(&transform.action);
    if (router == nullptr) {
      steps_.push_back(&transform);
    } else if (router->regex.matches(topic_)) {
      topic_ = router->regex.replace_first(topic_, router->replacement);
    }
  }
}

bool RecordEditor::apply(records::Record& record) const {
  for (const Transform* step : steps_) {
    if (!reaches_record(*step, record)) continue;
    if (const auto* insert = std::get_if<InsertHeader>(&step->action)) {
      record.headers.push_back({.key = insert->name, .value = insert->value});
    } else if (const auto* drop = std::get_if<DropHeaders>(&step->action)) {
      std::erase_if(record.headers, [&](const records::Header& header) {
        return std::ranges::count(drop->names, header.key) > 0;
      });
    } else {
      return false;
    }
  }
  translate_schema_ids(record);
  return true;
}

bool RecordEditor::may_keep_records() const {
  return !schema_ids_ && std::ranges::all_of(steps_, [](const Transform* step) {
    return looks_at_records(step->predicate) || std::holds_alternative<DropHeaders>(step->action);
  });
}

bool RecordEditor::keeps(const records::Record& record) const {
  return !schema_ids_ && std::ranges::none_of(steps_, [&](const Transform* step) {
    const auto* drop = std::get_if<DropHeaders>(&step->action);
    const auto is_dropped = [drop](const records::Header& header) {
      return std::ranges::count(drop->names, header.key) > 0;
    };
    return reaches_record(*step, record) &&
           (drop == nullptr || std::ranges::any_of(record.headers, is_dropped));
  });
}

RecordEditor RecordEditor::insisting_on(std::int32_t partition) && {
  if (schema_ids_) schema_ids_->insist_on(partition);
  return std::move(*this);
}

bool drops_tombstones(const RecordEditor& editor, const std::vector<Transform>& chain) {
  const auto drops = [&editor](std::vector<records::Header> headers) {
    records::Record tombstone{.key = "", .headers = std::move(headers)};
    return !editor.apply(tombstone);
  };
  return drops({}) || std::ranges::any_of(chain, [&](const Transform& transform) {
           const auto* header = std::get_if<HasHeaderKey>(&transform.predicate);
           return header != nullptr && drops({{.key = header->name}});
         });
}

}  // namespace twinlog::mirror
