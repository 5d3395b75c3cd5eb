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
#include "common/records/decoder.h"

namespace twinlog::records {
namespace {

using namespace std::string_view_literals;

constexpr std::array codec_names{"none"sv, "gzip"sv, "snappy"sv, "lz4"sv, "zstd"sv};
constexpr std::size_t xerial_block_size = std::size_t{32} << 10;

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

Bytes pack_lz4(std::string_view plain) {
  LZ4F_preferences_t preferences{};
  preferences.frameInfo.blockMode = LZ4F_blockIndependent;  // Kafka refuses linked blocks.
  const Bytes packed = Bytes::uninitialized(LZ4F_compressFrameBound(plain.size(), &preferences));
  const std::size_t size =
      LZ4F_compressFrame(packed.data(), packed.size(), plain.data(), plain.size(), &preferences);
  if (LZ4F_isError(size) != 0) throw Error("lz4 could not pack a batch: {}", LZ4F_getErrorName(size));
  return packed.slice(0, size);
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
  throw Error(ErrorKind::malformed, "codec {} is unknown", static_cast<int>(codec));
}

Bytes decompress(Codec codec, std::string_view packed, std::size_t limit) {
  if (codec == Codec::none) return Bytes{std::string{packed}};
  std::optional<Bytes> plain = decompress_within(codec, packed, limit);
  if (!plain) throw_too_large(limit);
  return std::move(*plain);
}

}  // namespace twinlog::records
