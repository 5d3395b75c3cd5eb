#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace twinlog::simulation {

// What happened in one run: lines for people, and a digest by which two runs are compared.
class Trace {
 public:
  // With `is_verbose` it also keeps a line for each request and each debug event. The digest stays the same.
  explicit Trace(bool is_verbose) : is_verbose_(is_verbose) {}

  // Both add the time.
  void note(std::string_view line);
  void note_detail(std::string_view line);
  void add_to_digest(std::string_view bytes);

  [[nodiscard]] bool is_verbose() const { return is_verbose_; }
  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }

 private:
  bool is_verbose_;
  std::uint64_t digest_ = 0;
  std::vector<std::string> lines_;
};

}  // namespace twinlog::simulation
