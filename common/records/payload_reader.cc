#include "common/records/payload_reader.h"

#include <algorithm>
#include <cstring>

#include "common/base/error.h"
#include "common/records/decoder.h"

namespace twinlog::records {
namespace {

constexpr std::size_t piece_size = std::size_t{2} << 20;

}  // namespace

PayloadReader::PayloadReader(Codec codec, Bytes packed, std::size_t limit, Unpacking unpacking)
    : limit_(limit) {
  // The cleaner leaves empty batches with their codec set and no payload.
  if (codec == Codec::none || packed.empty()) {
    buffer_ = std::move(packed);
  } else if (unpacking == Unpacking::whole || limit <= piece_size) {
    buffer_ = decompress(codec, packed.view(), limit);
  } else if (std::optional<Bytes> plain = decompress_within(codec, packed.view(), piece_size)) {
    buffer_ = std::move(*plain);
  } else {
    packed_ = std::move(packed);
    decoder_ = Decoder::make(codec);
    decoder_->start(packed_.view());
  }
  unread_ = buffer_.view();
}

void PayloadReader::unpack_more(std::size_t size) {
  while (unread_.size() < size && decoder_) {
    // The buffer grows as the bytes come, since `size` is only what the payload claims.
    if (unread_.size() == buffer_.size()) {
      buffer_ = buffer_starting_with(unread_, std::max(piece_size, std::min(size, buffer_.size() * 2)));
    } else {
      std::memmove(buffer_.data(), unread_.data(), unread_.size());
    }
    const std::span room{buffer_.data() + unread_.size(), buffer_.size() - unread_.size()};
    const std::size_t produced = decoder_->read(room);
    unread_ = {buffer_.data(), unread_.size() + produced};
    unpacked_ += produced;
    if (unpacked_ > limit_) throw_too_large(limit_);
    if (produced < room.size()) decoder_.reset();
  }
}

void PayloadReader::throw_cut_short(std::size_t wanted) const {
  throw Error(ErrorKind::malformed, "a payload is cut short: {} bytes are wanted, and {} are left", wanted,
              unread_.size());
}

}  // namespace twinlog::records
