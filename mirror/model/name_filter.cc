#include "mirror/model/name_filter.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "mirror/model/pattern.h"

namespace twinlog::mirror {
namespace {

// Whether the pattern is a topic's name as it stands, so that it matches only names of its own length.
bool is_plain(std::string_view pattern) {
  return pattern.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-") ==
         std::string_view::npos;
}

std::size_t count_characters(std::string_view utf8) {
  return static_cast<std::size_t>(
      std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

bool any_matches(const std::vector<Pattern>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) { return pattern.matches(name); });
}

// Files list thousands of topics by name, and every refresh judges every topic: names are indexed.
class PatternSet {
 public:
  explicit PatternSet(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      if (is_plain(text)) plain_.insert(text);
      if (!is_plain(text)) {
        general_.emplace_back(text);
      } else if (text.find('.') != std::string::npos) {
        dotted_by_length_[text.size()].emplace_back(text);
      }
    }
  }

  [[nodiscard]] bool matches(const std::string& name) const {
    if (plain_.contains(name) || any_matches(general_, name)) return true;
    const auto dotted = dotted_by_length_.find(count_characters(name));
    return dotted != dotted_by_length_.end() && any_matches(dotted->second, name);
  }

 private:
  std::set<std::string> plain_;
  std::map<std::size_t, std::vector<Pattern>> dotted_by_length_;
  std::vector<Pattern> general_;
};

}  // namespace

struct NameFilter::Compiled {
  PatternSet include;
  PatternSet exclude;
  std::set<std::string> names;
};

std::set<std::string> names_in(const std::vector<std::string>& patterns) {
  std::set<std::string> names;
  for (const std::string& pattern : patterns) {
    if (pattern.find('(') != std::string::npos) continue;
    std::string name;
    for (std::size_t index = 0; index <= pattern.size(); ++index) {
      const std::string_view rest = std::string_view{pattern}.substr(index);
      if (rest.empty() || rest.starts_with('|')) {
        if (!name.empty() && is_plain(name)) names.insert(name);
        name.clear();
      } else if (!rest.starts_with("\\.") && !rest.starts_with("\\-") && !rest.starts_with('^') &&
                 !rest.starts_with('$')) {
        name += rest.front();
      }
    }
  }
  return names;
}

NameFilter::NameFilter(std::vector<std::string> include, std::vector<std::string> exclude)
    : include_(std::move(include)),
      exclude_(std::move(exclude)),
      compiled_(std::make_shared<const Compiled>(
          Compiled{PatternSet{include_}, PatternSet{exclude_}, names_in(include_)})) {}

bool NameFilter::accepts(const std::string& name) const {
  return includes(name) && !compiled_->exclude.matches(name);
}

bool NameFilter::includes(const std::string& name) const {
  return compiled_ && compiled_->include.matches(name);
}

bool NameFilter::excludes(const std::string& name) const {
  return compiled_ && compiled_->exclude.matches(name);
}

bool NameFilter::names(const std::string& name) const { return compiled_ && compiled_->names.contains(name); }

std::vector<std::string> NameFilter::unmatched(const std::vector<std::string>& names) const {
  const std::set<std::string_view> known(names.begin(), names.end());
  std::vector<std::string> idle;
  for (const std::string& text : include_) {
    if (is_plain(text) && known.contains(text)) continue;
    const Pattern pattern{text};
    if (std::ranges::none_of(names, [&](const std::string& name) { return pattern.matches(name); })) {
      idle.push_back(text);
    }
  }
  return idle;
}

}  // namespace twinlog::mirror
