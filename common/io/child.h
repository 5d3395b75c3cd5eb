#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace twinlog::io {

// Another process, with an empty environment. It is killed when this is destroyed, or its parent thread ends.
class Child {
 public:
  // Its output is added to the two files. It ends with status 127 if the program cannot be run.
  Child(std::vector<std::string> command, const std::filesystem::path& output,
        const std::filesystem::path& errors, const std::filesystem::path& working_directory = ".");
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Asks it to end.
  void terminate();
  // Its exit status, or 128 and its signal. None while it runs.
  std::optional<int> status();

 private:
  pid_t id_;
  std::optional<int> status_;
};

}  // namespace twinlog::io
