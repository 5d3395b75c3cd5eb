#include "mirror/config/document.h"

#include <algorithm>

#include "common/config/values.h"
#include "mirror/config/value_check.h"

namespace twinlog::mirror {
namespace {

// No boolean or number holds a comment's sign, so what follows one cannot be part of it.
std::string without_comment(const std::string& value, const Type& type) {
  if (type.kind != Type::Kind::boolean && type.kind != Type::Kind::integer) return value;
  const std::size_t sign = std::min({value.find('#'), value.find("//"), value.find(" !"), value.find(" ;")});
  const std::string before{properties::trim(std::string_view{value}.substr(0, sign))};
  return sign == std::string::npos || find_fault(type, before, false) ? value : before;
}

}  // namespace

bool is_safe_to_name(const Entry& entry) {
  const std::string& key = entry.key;
  if (key.find_first_of("\"';") != std::string::npos) return false;
  const bool has_dot = key.find('.') != std::string::npos;
  const bool is_word = key.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") == std::string::npos;
  return entry.has_separator && (has_dot || (is_word && !entry.value.empty()));
}

Document::Document(std::vector<Entry> entries) : entries_(std::move(entries)) {
  for (std::size_t index = 0; index < entries_.size(); ++index) last_[entries_[index].key] = index;
  if (const Entry* list = find("config.providers")) {
    for (const std::string& name : properties::parse_list(list->value)) declare_provider(*list, name);
  }
}

void Document::declare_provider(const Entry& list, const std::string& name) {
  const std::string prefix = "config.providers." + name;
  const Entry* java_class = find(prefix + ".class");
  if (java_class == nullptr) {
    warn(list, fmt::format("the provider {} does nothing without a class; add {}.class", name, prefix));
    return;
  }
  if (!value(*java_class, known_key(java_class->key).type)) return;
  const std::string kind = simple_class_name(java_class->value);
  Provider provider;
  if (kind == "FileConfigProvider") provider.kind = Provider::Kind::file;
  if (kind == "DirectoryConfigProvider") provider.kind = Provider::Kind::directory;
  if (const Entry* paths = find(prefix + ".param.allowed.paths")) {
    provider.allowed_paths = properties::parse_list(paths->value);
  }
  if (const Entry* pattern = find(prefix + ".param.allowlist.pattern")) {
    try {
      provider.allowed_variables.emplace(pattern->value);
    } catch (const Error& error) {
      fail(*pattern, error.what());
      return;
    }
  }
  providers_.declare(name, std::move(provider));
}

const Entry* Document::find(std::string_view key) const {
  const auto found = last_.find(key);
  return found == last_.end() ? nullptr : &entries_[found->second];
}

std::vector<const Entry*> Document::with_prefix(std::string_view prefix) const {
  std::vector<const Entry*> found;
  for (auto at = last_.lower_bound(prefix); at != last_.end() && at->first.starts_with(prefix); ++at) {
    found.push_back(&entries_[at->second]);
  }
  return found;
}

const std::optional<std::string>& Document::value(const Entry& entry, const Type& type) {
  const auto [known, is_new] = values_by_line_.try_emplace(entry.line);
  if (!is_new) return known->second;
  try {
    const std::string written = without_comment(entry.value, type);
    if (written != entry.value) {
      warn(entry, fmt::format("read as {}, but MirrorMaker 2 would take the comment for part of the value; "
                              "give the comment a line of its own",
                              written));
    }
    std::string expanded = providers_.expand(written);
    if (std::optional<std::string> fault = find_fault(type, expanded, expanded == written)) {
      fail(entry, std::move(*fault));
    } else {
      known->second = std::move(expanded);
    }
  } catch (const Error& error) {
    fail(entry, error.what());
  }
  return known->second;
}

void Document::report(Problem problem) {
  if (reported_.emplace(problem.line, problem.key + problem.message).second)
    problems_.push_back(std::move(problem));
}

void Document::warn(const Entry& entry, std::string message) {
  report({entry.key, std::move(message), Severity::warning, entry.line});
}

void Document::fail(const Entry& entry, std::string message) {
  report({entry.key, std::move(message), Severity::error, entry.line});
}

std::vector<Problem> Document::problems() const {
  std::vector<Problem> sorted = problems_;
  std::ranges::stable_sort(sorted, {}, &Problem::line);
  return sorted;
}

}  // namespace twinlog::mirror
