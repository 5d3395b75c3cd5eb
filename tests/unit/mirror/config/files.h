#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "mirror/config/mirror_file.h"

namespace twinlog::mirror {

inline void PrintTo(const Problem& problem, std::ostream* out) { *out << to_string("file", problem); }

// Four lines, so that what a test adds begins on line 5.
inline const std::string one_way =
    "clusters = A, B\nA.bootstrap.servers = a:1\nB.bootstrap.servers = b:2\nA->B.enabled = true\n";

inline MirrorFile with(const std::string& lines, const std::vector<std::string>& clusters = {}) {
  return parse_mirror_file(one_way + lines, clusters);
}

// A->B, of a file that must have no errors.
inline FlowSettings flow_with(const std::string& lines) {
  const MirrorFile file = with(lines);
  EXPECT_FALSE(file.has_errors()) << ::testing::PrintToString(file.problems);
  return file.flows.at(0);
}

inline auto is_problem(Severity severity, int line, const std::string& words) {
  using ::testing::AllOf, ::testing::Field, ::testing::HasSubstr;
  return AllOf(Field(&Problem::severity, severity), Field(&Problem::line, line),
               Field(&Problem::message, HasSubstr(words)));
}
inline auto is_error(int line, const std::string& words) { return is_problem(Severity::error, line, words); }
inline auto is_warning(int line, const std::string& words) {
  return is_problem(Severity::warning, line, words);
}

class Folder {
 public:
  Folder() : path_(::testing::TempDir() + "twinlog-XXXXXX") { EXPECT_NE(mkdtemp(path_.data()), nullptr); }
  ~Folder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string write(const std::string& name, const std::string& text) const {
    std::ofstream{path_ + "/" + name} << text;
    return path_ + "/" + name;
  }

 private:
  std::string path_;
};

}  // namespace twinlog::mirror
