#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

namespace twinlog::mirror {

// The names that patterns spell out, alone or as alternatives.
std::set<std::string> names_in(const std::vector<std::string>& patterns);

// Accepts a name that one of `include` matches whole and none of `exclude` does. Patterns are Java regexes.
class NameFilter {
 public:
  NameFilter() = default;  // Accepts nothing.
  // Throws Error for a pattern that does not compile.
  NameFilter(std::vector<std::string> include, std::vector<std::string> exclude);

  [[nodiscard]] bool accepts(const std::string& name) const;
  // Whether one of `include` matches, whatever `exclude` says.
  [[nodiscard]] bool includes(const std::string& name) const;
  [[nodiscard]] bool excludes(const std::string& name) const;
  // Whether `include` spells the name out, its dots escaped or not.
  [[nodiscard]] bool names(const std::string& name) const;
  // The patterns of `include` that match none of `names`.
  [[nodiscard]] std::vector<std::string> unmatched(const std::vector<std::string>& names) const;
  [[nodiscard]] const std::vector<std::string>& include() const { return include_; }
  [[nodiscard]] const std::vector<std::string>& exclude() const { return exclude_; }

  friend bool operator==(const NameFilter& left, const NameFilter& right) {
    return left.include_ == right.include_ && left.exclude_ == right.exclude_;
  }

 private:
  struct Compiled;
  std::vector<std::string> include_;
  std::vector<std::string> exclude_;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace twinlog::mirror
