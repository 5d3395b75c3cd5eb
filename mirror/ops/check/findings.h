#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "common/config/problem.h"

namespace twinlog::mirror {

// The problems that the sites reveal, each once, and each at the line of the key that would cure it.
class Findings {
 public:
  explicit Findings(const std::map<std::string, int>& lines) : lines_(&lines) {}

  void add(Problem problem) {
    if (std::ranges::count(problems_, problem) == 0) problems_.push_back(std::move(problem));
  }

  // Names the first of the spellings that the file has, or else the last.
  void add(Severity severity, const std::vector<std::string>& spellings, std::string message) {
    const auto found =
        std::ranges::find_if(spellings, [&](const std::string& key) { return lines_->contains(key); });
    const bool is_written = found != spellings.end();
    add({is_written ? *found : spellings.back(), std::move(message), severity,
         is_written ? lines_->at(*found) : 0});
  }

  [[nodiscard]] const std::vector<Problem>& problems() const { return problems_; }

 private:
  const std::map<std::string, int>* lines_;
  std::vector<Problem> problems_;
};

}  // namespace twinlog::mirror
