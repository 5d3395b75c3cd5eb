#include "common/protocol/encoder.h"

namespace twinlog::protocol {
namespace {

// Below this a copy is cheaper than one more piece in a gathered write.
constexpr std::size_t smallest_shared_records = 1024;

std::size_t size_of(const Chunk& chunk) {
  const auto* bytes = std::get_if<Bytes>(&chunk);
  return bytes != nullptr ? bytes->size() : std::get<FileRange>(chunk).size;
}

}  // namespace

void Encoder::put_length(std::int64_t length, LengthWidth width) {
  const std::int64_t limit = width == LengthWidth::narrow ? std::numeric_limits<std::int16_t>::max()
                                                          : std::numeric_limits<std::int32_t>::max();
  if (length > limit)
    throw Error(ErrorKind::malformed, "a field of length {} is above the protocol's limit of {}", length,
                limit);
  if (format_.flexible) {
    append_unsigned_varint(text_, static_cast<std::uint64_t>(length + 1));
  } else if (width == LengthWidth::narrow) {
    put(static_cast<std::int16_t>(length));
  } else {
    put(static_cast<std::int32_t>(length));
  }
}

void Encoder::put_records(const Records& records) {
  std::size_t size = records.bytes.size();
  for (const FileRange& file : records.files) size += file.size;
  put_length(static_cast<std::int64_t>(size), LengthWidth::wide);
  if (records.bytes.size() < smallest_shared_records) {
    text_ += records.bytes.view();
  } else {
    insertions_.push_back({text_.size(), records.bytes});
  }
  for (const FileRange& file : records.files) insertions_.push_back({text_.size(), file});
}

Frame Encoder::into_frame() && {
  std::size_t size = text_.size();
  for (const Insertion& insertion : insertions_) size += size_of(insertion.chunk);
  std::string prefix;
  append_big_endian(prefix, static_cast<std::int32_t>(size));
  text_.insert(0, prefix);
  const Bytes text{std::move(text_)};

  Frame frame;
  std::size_t sent = 0;
  const auto send_text_until = [&](std::size_t end) {
    if (end > sent) frame.emplace_back(text.slice(sent, end - sent));
    sent = end;
  };
  for (Insertion& insertion : insertions_) {
    send_text_until(prefix.size() + insertion.position);
    frame.push_back(std::move(insertion.chunk));
  }
  send_text_until(text.size());
  return frame;
}

}  // namespace twinlog::protocol
