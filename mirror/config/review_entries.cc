#include "mirror/config/review_entries.h"

#include <algorithm>
#include <array>

#include "common/config/values.h"
#include "mirror/config/nearest_key.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror {
namespace {

using Level = KeyPath::Level;

// A search for the nearest key is dear, and a file with more strangers than this is some other file.
constexpr int max_suggestions = 200;

bool is_quoted(std::string_view value) {
  constexpr std::array<std::string_view, 5> opening = {"\"", "'", "`", "\u201c", "\u2018"};
  constexpr std::array<std::string_view, 5> closing = {"\"", "'", "`", "\u201d", "\u2019"};
  if (value.starts_with("[\"") || value.starts_with("['")) return true;
  return value.size() > 1 &&
         std::ranges::any_of(opening, [&](auto quote) { return value.starts_with(quote); }) &&
         std::ranges::any_of(closing, [&](auto quote) { return value.ends_with(quote); });
}

// Keys of a consumer's group, which MirrorMaker 2's consumers accept and never use.
bool is_idle_group_key(const KeyPath& path) {
  return path.qualifier.ends_with("consumer.") &&
         (path.name == "session.timeout.ms" || path.name == "heartbeat.interval.ms");
}

class Reviewer {
 public:
  Reviewer(Document& document, const Topology& topology) : document_(&document), topology_(&topology) {}

  std::vector<std::string> review() {
    for (const Entry& entry : document_->entries()) {
      const KeyPath path = parse_key_path(entry.key, *topology_);
      const Entry& last = *document_->find(entry.key);
      if (path.key == nullptr) {
        review_unknown(entry);
      } else if (&last == &entry) {
        review_known(entry, path);
      } else if (last.value != entry.value) {
        document_->warn(entry, fmt::format("has no effect, because line {} sets it again; remove one of them",
                                           last.line));
      }
    }
    return unneeded_;
  }

 private:
  void review_unknown(const Entry& entry) {
    const std::optional<std::string> nearest =
        suggestions_++ < max_suggestions ? nearest_key(entry.key, *topology_) : std::nullopt;
    if (nearest && would_enable_another_flow(entry, *nearest)) return warn_of_lost_switch(entry);
    // To drop the prefix of C.bootstrap.servers would be a small edit, but not what was meant.
    if (nearest && !(has_stray_prefix(entry.key) && entry.key.ends_with(*nearest))) {
      document_->warn(entry, fmt::format("there is no such key; did you mean {}?", *nearest));
    } else if (entry.value.starts_with("->") || (entry.key.ends_with("->") && !entry.has_separator)) {
      document_->warn(entry, "a blank ends a key; write the flow without any, as in A->B.enabled");
    } else if (!is_safe_to_name(entry)) {
      document_->report(
          {"",
           "this line is no setting; if it continues the line above, end that one with a backslash, "
           "and if it is a comment, begin it with #",
           Severity::warning, entry.line});
    } else if (has_stray_prefix(entry.key)) {
      document_->warn(entry,
                      fmt::format("has no effect, because its prefix is no site or flow of clusters = {}",
                                  join(topology_->sites)));
    } else {
      document_->warn(entry, "there is no such key; remove the line");
    }
  }

  // A flow that starts by a guess may copy everything to the wrong site.
  [[nodiscard]] bool would_enable_another_flow(const Entry& entry, const std::string& spelling) const {
    const KeyPath path = parse_key_path(spelling, *topology_);
    if (path.name != "enabled" || properties::lower_case(entry.value).starts_with("false")) return false;
    if (path.level != Level::flow) return true;
    if (std::ranges::count(topology_->enabled, path.flow.prefix(), &FlowName::prefix) > 0) return false;
    return !topology_->enabled.empty() ||
           !properties::lower_case(entry.key).starts_with(properties::lower_case(path.flow.prefix()));
  }

  void warn_of_lost_switch(const Entry& entry) {
    document_->warn(entry,
                    fmt::format("has no effect; a flow is switched on by SOURCE->TARGET.enabled, with two "
                                "sites of clusters = {}",
                                join(topology_->sites)));
  }

  [[nodiscard]] bool has_stray_prefix(const std::string& key) const {
    if (parse_key_path(key, *topology_).level != Level::global) return false;
    return parse_key_path(key.substr(key.find('.') + 1), *topology_).key != nullptr;
  }

  void review_known(const Entry& entry, const KeyPath& path) {
    if (is_idle_group_key(path)) {
      unneeded_.push_back(entry.key);
    } else if (!has_effect(path) && would_enable_another_flow(entry, working_spelling(path, *topology_))) {
      warn_of_lost_switch(entry);
    } else if (!has_effect(path) || is_on_the_wrong_site(path)) {
      const bool unneeded = path.key->effect != Effect::applied;
      document_->warn(entry, fmt::format("has no effect here; the spelling that works is {}{}",
                                         working_spelling(path, *topology_),
                                         unneeded ? ", though Twinlog needs neither" : ""));
    } else {
      review_effect(entry, path);
      review_text(entry, *path.key);
      if (!document_->providers().has_declared_reference(entry.value)) review_value(entry, path);
    }
  }

  // Such as A.producer.k where A is only read from, unless the site that is written to has the key too.
  [[nodiscard]] bool is_on_the_wrong_site(const KeyPath& path) const {
    if (path.level != Level::site || path.key->scope == Scope::connection) return false;
    for (const std::string_view of_registry : {"schema.registry.", "basic.auth.", "bearer.auth."}) {
      if (path.name.starts_with(of_registry)) return false;
    }
    const bool is_source = topology_->flow_from(path.site) != nullptr;
    const bool is_target = topology_->flow_into(path.site) != nullptr;
    const bool for_target = path.qualifier == "producer." ||
                            (path.key->scope == Scope::site && !path.name.starts_with("engine."));
    const bool misplaced = is_source != is_target && (is_source ? for_target : path.qualifier == "consumer.");
    return misplaced && document_->find(working_spelling(path, *topology_)) == nullptr;
  }

  void review_effect(const Entry& entry, const KeyPath& path) {
    if (path.key->effect == Effect::unneeded) unneeded_.push_back(entry.key);
    if (path.key->effect == Effect::missing && !entry.value.empty()) {
      document_->warn(entry, fmt::format("has no effect, so remove the line. {}", path.key->meaning));
    }
    if (path.level == Level::flow && path.name == "topics" && !entry.value.empty() &&
        document_->find(path.flow.prefix() + "enabled") == nullptr && document_->find("enabled") == nullptr) {
      document_->warn(entry, fmt::format("has no effect without {}enabled = true", path.flow.prefix()));
    }
  }

  void review_text(const Entry& entry, const Key& key) {
    if (!entry.has_separator && entry.value.empty()) {
      document_->warn(entry, "this line sets the key to an empty value; if that is meant, add =");
    }
    if (is_quoted(entry.value)) document_->warn(entry, "the quotes are part of the value; remove them");
    // A backslash before a quote or a slash is needless, but was not meant to stay.
    if (entry.lost_backslashes.find_first_not_of("\"'/;") != std::string::npos) {
      document_->warn(entry, R"(a lone backslash is dropped when the file is read; write \\ to keep one)");
    }
    if (!key.name.starts_with("transforms.") &&
        document_->providers().has_undeclared_reference(entry.value)) {
      document_->warn(
          entry,
          "${...} stays as it is written, because it names no provider; list one in config.providers "
          "and write ${provider:key}");
    }
  }

  void review_value(const Entry& entry, const KeyPath& path) {
    const std::optional<std::string>& value = document_->value(entry, path.key->type);
    if (!value) return;
    if (path.key->type.kind == Type::Kind::patterns) {
      for (std::string& doubt : doubts_about_patterns(*value, path.name.starts_with("topics"))) {
        document_->warn(entry, std::move(doubt));
      }
    } else if (path.name == "replication.policy.separator" && !value->empty() &&
               !is_topic_name("a" + *value)) {
      document_->fail(
          entry, "a topic's name can hold only letters, digits and . _ -; a comment needs a line of its own");
    } else if (path.name.ends_with(".converter")) {
      const std::string converter = simple_class_name(*value);
      if (converter != "ByteArrayConverter" && converter != "StringConverter") {
        document_->warn(
            entry, fmt::format("Twinlog runs no {:.100}, and copies the bytes unchanged; remove the line",
                               may_hold_secret(*value) ? "converter" : converter));
      }
    } else if (path.name == "use.defaults.from") {
      if (const auto fault = find_fault(type::choice("source, target"), *value, true)) {
        document_->warn(entry, *fault + ", and counts as target");
      }
    }
  }

  Document* document_;
  const Topology* topology_;
  std::vector<std::string> unneeded_;
  int suggestions_ = 0;
};

}  // namespace

std::vector<std::string> review_entries(Document& document, const Topology& topology) {
  return Reviewer{document, topology}.review();
}

}  // namespace twinlog::mirror
