#pragma once

// The codecs' streaming decoders. For this library's sources only.

#include <memory>
#include <optional>
#include <span>

#include "common/records/compression.h"

namespace twinlog::records {

inline constexpr int gzip_window = 15 + 16;  // The largest window, with gzip's header in place of zlib's.
inline constexpr std::string_view xerial_header{"\x82SNAPPY\0\0\0\0\1\0\0\0\1", 16};

// Unpacks a payload of one or more whole frames, a piece at a time.
class Decoder {
 public:
  // Throws ErrorKind::malformed for `none`, and for a codec that is out of range.
  static std::unique_ptr<Decoder> make(Codec codec);

  Decoder() = default;
  virtual ~Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  // The bytes must outlive the reading.
  void start(std::string_view packed);
  // Fills `into` and returns its size, or less at the payload's end. Throws ErrorKind::malformed for damage.
  std::size_t read(std::span<char> into);

 protected:
  struct Step {
    std::size_t consumed = 0;
    std::size_t produced = 0;
    bool frame_ended = false;
  };

 private:
  virtual void reset(std::string_view packed) = 0;
  virtual Step step(std::string_view input, std::span<char> output) = 0;

  std::string_view packed_;
  bool frame_ended_ = false;
};

// Nothing if the result would pass `limit` bytes.
std::optional<Bytes> decompress_within(Codec codec, std::string_view packed, std::size_t limit);
[[noreturn]] void throw_too_large(std::size_t limit);
// A new buffer of `size` bytes that begins with `kept`.
Bytes buffer_starting_with(std::string_view kept, std::size_t size);

}  // namespace twinlog::records
