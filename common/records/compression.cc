#include "common/records/compression.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "common/base/binary.h"

namespace twinlog::records {
namespace {

using namespace std::string_view_literals;

constexpr std::array codec_names{"none"sv, "gzip"sv, "snappy"sv, "lz4"sv, "zstd"sv};
constexpr int gzip_window = 15 + 16;  // The largest window, with gzip's header in place of zlib's.
constexpr auto xerial_header = "\x82SNAPPY\0\0\0\0\1\0\0\0\1"sv;
constexpr std::size_t xerial_magic_size = 8;
constexpr std::size_t xerial_block_size = std::size_t{32} << 10;

[[noreturn]] void throw_too_large(std::size_t limit) {
  throw Malformed("a batch unpacks to more than the limit of {} bytes", limit);
}

struct Step {
  std::size_t consumed = 0;
  std::size_t produced = 0;
  bool frame_ended = false;
};

Bytes grown(const Bytes& bytes, std::size_t size) {
  Bytes larger = Bytes::uninitialized(size);
  bytes.view().copy(larger.data(), bytes.size());
  return larger;
}

// Drives a streaming decoder, `step(input, output, room)`, over one or more whole frames.
Bytes unpack_frames(std::string_view packed, std::size_t limit, auto step) {
  Bytes plain;
  std::size_t filled = 0;
  for (bool frame_ended = false; !frame_ended || !packed.empty();) {
    if (filled == plain.size())
      plain = grown(plain, std::min(limit + 1, std::max(filled * 2, (packed.size() * 4) + 256)));
    const Step done = step(packed, plain.data() + filled, plain.size() - filled);
    if (done.consumed == 0 && done.produced == 0 && !done.frame_ended) {
      throw Malformed("a compressed payload is cut short");
    }
    packed.remove_prefix(done.consumed);
    filled += done.produced;
    frame_ended = done.frame_ended;
    if (filled > limit) throw_too_large(limit);
  }
  return plain.slice(0, filled);
}

Bytes pack_gzip(std::string_view plain) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc{};
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanup{&stream, &deflateEnd};
  const Bytes packed = Bytes::uninitialized(deflateBound(&stream, plain.size()));
  stream.next_in = reinterpret_cast<const Bytef*>(plain.data());
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) throw Error("gzip could not pack {} bytes", plain.size());
  return packed.slice(0, stream.total_out);
}

Bytes unpack_gzip(std::string_view packed, std::size_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window) != Z_OK) throw std::bad_alloc{};
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup{&stream, &inflateEnd};
  return unpack_frames(packed, limit, [&](std::string_view input, char* output, std::size_t room) {
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = static_cast<uInt>(input.size());
    stream.next_out = reinterpret_cast<Bytef*>(output);
    stream.avail_out = static_cast<uInt>(room);
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throw Malformed("a gzip payload is damaged");
    const Step done{input.size() - stream.avail_in, room - stream.avail_out, status == Z_STREAM_END};
    if (done.frame_ended) inflateReset(&stream);
    return done;
  });
}

std::string pack_snappy(std::string_view plain) {
  std::string packed{xerial_header};
  std::string block;
  for (std::size_t start = 0; start < plain.size(); start += xerial_block_size) {
    snappy::Compress(plain.data() + start, std::min(xerial_block_size, plain.size() - start), &block);
    append_big_endian(packed, static_cast<std::uint32_t>(block.size()));
    packed += block;
  }
  return packed;
}

void unpack_snappy_block(std::string_view block, std::size_t limit, std::string& plain) {
  // Snappy's densest element, a 3-byte copy, yields 64 bytes; a larger claim must not reserve memory.
  constexpr std::size_t best_ratio = 22;
  std::size_t size = 0;
  if (!snappy::GetUncompressedLength(block.data(), block.size(), &size) || size > block.size() * best_ratio) {
    throw Malformed("a snappy payload is damaged");
  }
  const std::size_t start = plain.size();
  if (start + size > limit) throw_too_large(limit);
  plain.resize(start + size);
  if (!snappy::RawUncompress(block.data(), block.size(), plain.data() + start)) {
    throw Malformed("a snappy payload is damaged");
  }
}

std::string unpack_snappy(std::string_view packed, std::size_t limit) {
  const std::string_view magic = xerial_header.substr(0, xerial_magic_size);
  std::string plain;
  if (!packed.starts_with(magic)) {
    unpack_snappy_block(packed, limit, plain);
    return plain;
  }
  for (BinaryReader reader{packed}; !reader.done();) {
    if (reader.rest().starts_with(magic)) {
      reader.take(xerial_header.size());
    } else {
      unpack_snappy_block(reader.take(reader.big_endian<std::uint32_t>()), limit, plain);
    }
  }
  return plain;
}

Bytes pack_lz4(std::string_view plain) {
  LZ4F_preferences_t preferences{};
  preferences.frameInfo.blockMode = LZ4F_blockIndependent;  // Kafka refuses linked blocks.
  const Bytes packed = Bytes::uninitialized(LZ4F_compressFrameBound(plain.size(), &preferences));
  const std::size_t size =
      LZ4F_compressFrame(packed.data(), packed.size(), plain.data(), plain.size(), &preferences);
  if (LZ4F_isError(size) != 0) throw Error("lz4 could not pack a batch: {}", LZ4F_getErrorName(size));
  return packed.slice(0, size);
}

Bytes unpack_lz4(std::string_view packed, std::size_t limit) {
  thread_local const auto context = [] {
    LZ4F_dctx* made = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&made, LZ4F_VERSION)) != 0) throw std::bad_alloc{};
    return std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)>{
        made, &LZ4F_freeDecompressionContext};
  }();
  LZ4F_resetDecompressionContext(context.get());
  return unpack_frames(packed, limit, [](std::string_view input, char* output, std::size_t room) {
    std::size_t consumed = input.size();
    const std::size_t wanted =
        LZ4F_decompress(context.get(), output, &room, input.data(), &consumed, nullptr);
    if (LZ4F_isError(wanted) != 0)
      throw Malformed("an lz4 payload is damaged: {}", LZ4F_getErrorName(wanted));
    return Step{consumed, room, wanted == 0};
  });
}

Bytes pack_zstd(std::string_view plain) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(),
                                                                                  &ZSTD_freeCCtx};
  const Bytes packed = Bytes::uninitialized(ZSTD_compressBound(plain.size()));
  const std::size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) throw Error("zstd could not pack a batch: {}", ZSTD_getErrorName(size));
  return packed.slice(0, size);
}

Bytes unpack_zstd(std::string_view packed, std::size_t limit) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(),
                                                                                  &ZSTD_freeDCtx};
  ZSTD_DCtx_reset(context.get(), ZSTD_reset_session_only);
  return unpack_frames(packed, limit, [](std::string_view input, char* output, std::size_t room) {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output, room, 0};
    const std::size_t wanted = ZSTD_decompressStream(context.get(), &to, &from);
    if (ZSTD_isError(wanted) != 0)
      throw Malformed("a zstd payload is damaged: {}", ZSTD_getErrorName(wanted));
    return Step{from.pos, to.pos, wanted == 0};
  });
}

}  // namespace

std::string_view name(Codec codec) { return codec_names.at(static_cast<std::size_t>(codec)); }

std::optional<Codec> parse_codec(std::string_view text) {
  if (text == "uncompressed") return Codec::none;
  const auto* found = std::ranges::find(codec_names, text);
  if (found == codec_names.end()) return std::nullopt;
  return static_cast<Codec>(found - codec_names.begin());
}

Bytes compress(Codec codec, std::string_view plain) {
  switch (codec) {
    case Codec::none: return Bytes{std::string{plain}};
    case Codec::gzip: return pack_gzip(plain);
    case Codec::snappy: return Bytes{pack_snappy(plain)};
    case Codec::lz4: return pack_lz4(plain);
    case Codec::zstd: return pack_zstd(plain);
  }
  throw Malformed("codec {} is unknown", static_cast<int>(codec));
}

Bytes decompress(Codec codec, std::string_view packed, std::size_t limit) {
  switch (codec) {
    case Codec::none: return Bytes{std::string{packed}};
    case Codec::gzip: return unpack_gzip(packed, limit);
    case Codec::snappy: return Bytes{unpack_snappy(packed, limit)};
    case Codec::lz4: return unpack_lz4(packed, limit);
    case Codec::zstd: return unpack_zstd(packed, limit);
  }
  throw Malformed("codec {} is unknown", static_cast<int>(codec));
}

}  // namespace twinlog::records
