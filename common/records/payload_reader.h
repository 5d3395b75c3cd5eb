#pragma once

#include <memory>

#include "common/records/compression.h"

namespace twinlog::records {

class Decoder;

inline constexpr std::size_t default_unpacked_limit = std::size_t{1} << 30;

enum class Unpacking : std::uint8_t {
  whole,      // All that was read stays valid.
  in_pieces,  // Holds 2 MiB or the largest read, and each read invalidates the one before.
};

// Reads a payload's bytes, unpacked. Throws ErrorKind::malformed for damage, and once more than `limit` is
// unpacked.
class PayloadReader {
 public:
  PayloadReader(Codec codec, Bytes packed, std::size_t limit, Unpacking unpacking);

  // The unread bytes: at least `size` of them, unless the payload ends first.
  std::string_view peek(std::size_t size) {
    if (unread_.size() < size && decoder_) unpack_more(size);
    return unread_;
  }
  // Throws ErrorKind::malformed if the payload ends first.
  std::string_view take(std::size_t size) {
    if (peek(size).size() < size) throw_cut_short(size);
    const std::string_view taken{unread_.data(), size};
    unread_.remove_prefix(size);
    return taken;
  }
  bool done() { return peek(1).empty(); }

 private:
  void unpack_more(std::size_t size);
  [[noreturn]] void throw_cut_short(std::size_t wanted) const;

  Bytes packed_;
  std::shared_ptr<Decoder> decoder_;  // Set while more is to be unpacked.
  Bytes buffer_;
  std::string_view unread_;
  std::size_t unpacked_ = 0;
  std::size_t limit_;
};

}  // namespace twinlog::records
