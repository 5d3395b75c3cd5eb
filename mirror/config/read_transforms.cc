#include "mirror/config/read_transforms.h"

#include <algorithm>

#include "common/config/values.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror {
namespace {

// The keys of one named transform or predicate. Each reader reports why it gives nothing.
class Part {
 public:
  Part(const FlowKeys& keys, std::string family, const std::string& name)
      : keys_(&keys), family_(std::move(family)), prefix_(family_ + "." + name + ".") {}

  [[nodiscard]] std::optional<std::string> optional(const std::string& name) const {
    return keys_->stated(prefix_ + name);
  }

  [[nodiscard]] std::optional<std::string> required(const std::string& name) const {
    if (keys_->entry(prefix_ + name) == nullptr) {
      keys_->document().fail(*keys_->entry(family_),
                             fmt::format("add {}{}{}", keys_->prefix(), prefix_, name) +
                                 ", which this flow needs with its prefix");
    }
    return optional(name);
  }

  [[nodiscard]] std::optional<Pattern> pattern(const std::string& name) const {
    try {
      if (const std::optional<std::string> text = required(name)) return Pattern{*text};
    } catch (const Error& error) {
      fail(name, may_hold_secret(error.what()) ? "the value is not a regular expression" : error.what());
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string type() const { return simple_class_name(required("type").value_or("")); }

  void fail(const std::string& name, std::string message) const {
    keys_->document().fail(*keys_->entry(prefix_ + name), std::move(message));
  }

 private:
  const FlowKeys* keys_;
  std::string family_;
  std::string prefix_;
};

std::optional<Action> read_router(const Part& part) {
  const std::optional<Pattern> regex = part.pattern("regex");
  const std::optional<std::string> replacement = part.required("replacement");
  if (!regex || !replacement) return std::nullopt;
  try {
    regex->check_replacement(*replacement);
  } catch (const Error& error) {
    part.fail("replacement", error.what());
    return std::nullopt;
  }
  return RegexRouter{*regex, *replacement};
}

std::optional<Action> read_action(const Part& part) {
  const std::string type = part.type();
  if (type == "Filter") return DropRecord{};
  if (type == "RegexRouter") return read_router(part);
  if (type == "DropHeaders")
    return DropHeaders{properties::parse_list(part.required("headers").value_or(""))};
  if (type == "InsertHeader") {
    return InsertHeader{part.required("header").value_or(""), part.required("value.literal").value_or("")};
  }
  return std::nullopt;
}

std::optional<Predicate> read_predicate(const FlowKeys& keys, const Part& transform) {
  const std::string name = transform.optional("predicate").value_or("");
  if (name.empty()) return Always{};
  if (std::ranges::count(properties::parse_list(keys.text("predicates")), name) == 0) {
    transform.fail("predicate",
                   fmt::format("this predicate is not declared; list it in {}predicates", keys.prefix()));
    return std::nullopt;
  }
  const Part part{keys, "predicates", name};
  const std::string type = part.type();
  if (type == "RecordIsTombstone") return RecordIsTombstone{};
  if (type == "HasHeaderKey") return HasHeaderKey{part.required("name").value_or("")};
  if (type == "TopicNameMatches") {
    if (const std::optional<Pattern> pattern = part.pattern("pattern")) return TopicNameMatches{*pattern};
  }
  return std::nullopt;
}

std::optional<Transform> read_transform(const FlowKeys& keys, const std::string& name) {
  const Part part{keys, "transforms", name};
  const std::optional<Action> action = read_action(part);
  const std::optional<Predicate> predicate = read_predicate(keys, part);
  if (!action || !predicate) return std::nullopt;
  const bool negate = keys.boolean("transforms." + name + ".negate");
  const bool always = std::holds_alternative<Always>(*predicate);
  if (negate && always) {
    part.fail("negate", "there is no predicate to negate; name one, or remove this line");
  } else if (std::holds_alternative<RegexRouter>(*action) && looks_at_records(*predicate)) {
    part.fail("predicate",
              "a partition is copied to one topic, so a RegexRouter can take only TopicNameMatches");
  } else if (std::holds_alternative<DropRecord>(*action) && always) {
    keys.document().warn(*keys.entry("transforms." + name + ".type"),
                         "a Filter with no predicate drops every record; give it one");
  }
  return Transform{*action, *predicate, negate};
}

void warn_of_unlisted(const FlowKeys& keys, const std::string& family) {
  const std::vector<std::string> listed = properties::parse_list(keys.text(family));
  const std::string prefix = keys.prefix() + family + ".";
  constexpr std::string_view suffix = ".type";
  for (const Entry* entry : keys.document().with_prefix(prefix)) {
    std::string name = entry->key.substr(prefix.size());
    if (!name.ends_with(suffix)) continue;
    name.resize(name.size() - suffix.size());
    if (std::ranges::count(listed, name) == 0) {
      keys.document().warn(*entry,
                           fmt::format("has no effect until {}{} lists {}", keys.prefix(), family, name));
    }
  }
}

}  // namespace

std::vector<Transform> read_transforms(const FlowKeys& keys) {
  warn_of_unlisted(keys, "transforms");
  warn_of_unlisted(keys, "predicates");
  std::vector<Transform> chain;
  for (const std::string& name : properties::parse_list(keys.text("transforms"))) {
    if (std::optional<Transform> transform = read_transform(keys, name))
      chain.push_back(std::move(*transform));
  }
  return chain;
}

}  // namespace twinlog::mirror
