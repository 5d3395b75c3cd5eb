#pragma once

#include <memory>
#include <string>

namespace twinlog::mirror {

// A Java regular expression that is matched against whole names. Cheap to copy, and safe to share
// between threads. A match that backtracks without end is cut short, logged, and counts as no match.
class Pattern {
 public:
  // Throws Error for text that does not compile, or that would not mean here what it means in Java.
  explicit Pattern(std::string text);

  [[nodiscard]] bool matches(const std::string& name) const;
  // Java's Matcher.replaceFirst, with $1 for a group and a backslash to quote.
  [[nodiscard]] std::string replace_first(const std::string& name, const std::string& replacement) const;
  // Throws Error if `replacement` is malformed or names a group that this pattern lacks.
  void check_replacement(const std::string& replacement) const;

  [[nodiscard]] const std::string& text() const { return text_; }
  friend bool operator==(const Pattern& left, const Pattern& right) { return left.text_ == right.text_; }

 private:
  struct Compiled;
  std::string text_;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace twinlog::mirror
