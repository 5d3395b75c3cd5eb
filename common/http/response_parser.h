#pragma once

#include <cstdint>

#include "common/http/message.h"

namespace twinlog::http {

inline constexpr std::size_t max_head_size = 64 << 10;

// Reads one HTTP/1.x response from bytes as they come. Does no I/O. Failures throw ErrorKind::malformed.
class ResponseParser {
 public:
  // The limit is on what response().body holds, so a caller that empties it may read without end.
  explicit ResponseParser(std::size_t max_body_size) : max_body_size_(max_body_size) {}

  void add(std::string_view bytes);
  // Says that the connection has ended, which completes a body that states no length.
  void end();
  [[nodiscard]] bool is_complete() const { return part_ == Part::done; }
  Response& response() { return response_; }

 private:
  enum class Part : std::uint8_t { status, header, body, open_body, chunk_size, chunk, chunk_end, done };

  void take_body(std::string_view& bytes);
  void take_line(std::string_view line);
  void begin_body();

  std::size_t max_body_size_;
  Part part_ = Part::status;
  std::string line_;
  std::size_t head_size_ = 0;
  std::size_t left_ = 0;  // Of the body, or of the chunk.
  Response response_;
};

}  // namespace twinlog::http
