#include "common/records/decoder.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <map>

#include "common/base/binary.h"

namespace twinlog::records {
namespace {

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder() {
    if (inflateInit2(&stream_, gzip_window) != Z_OK) throw std::bad_alloc{};
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }
  GzipDecoder(const GzipDecoder&) = delete;
  GzipDecoder& operator=(const GzipDecoder&) = delete;

 private:
  void reset(std::string_view /*packed*/) override { inflateReset(&stream_); }

  Step step(std::string_view input, std::span<char> output) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throw Error(ErrorKind::malformed, "a gzip payload is damaged");
    const Step done{input.size() - stream_.avail_in, output.size() - stream_.avail_out,
                    status == Z_STREAM_END};
    if (done.frame_ended) inflateReset(&stream_);
    return done;
  }

  z_stream stream_{};
};

// A block can only be unpacked whole. Xerial's framing has small ones, and a raw payload is a single one.
class SnappyDecoder final : public Decoder {
  static constexpr std::string_view magic = xerial_header.substr(0, 8);

  void reset(std::string_view packed) override {
    is_framed_ = packed.starts_with(magic);
    block_ = {};
  }

  Step step(std::string_view input, std::span<char> output) override {
    if (!block_.empty()) {
      const std::size_t size = block_.view().copy(output.data(), output.size());
      block_ = size == block_.size() ? Bytes{} : block_.slice(size, block_.size() - size);
      return {0, size, block_.empty()};
    }
    BinaryReader reader{input};
    std::size_t produced = 0;
    if (is_framed_ && input.starts_with(magic)) {
      reader.take(xerial_header.size());
    } else {
      produced = unpack(reader.take(is_framed_ ? reader.big_endian<std::uint32_t>() : input.size()), output);
    }
    return {input.size() - reader.rest().size(), produced, block_.empty()};
  }

  // Into `output` if it fits there, and otherwise into `block_`.
  std::size_t unpack(std::string_view block, std::span<char> output) {
    // Snappy's densest element, a 3-byte copy, yields 64 bytes; a larger claim must not reserve memory.
    constexpr std::size_t best_ratio = 22;
    std::size_t size = 0;
    if (!snappy::GetUncompressedLength(block.data(), block.size(), &size) || size > block.size() * best_ratio)
      throw Error(ErrorKind::malformed, "a snappy payload is damaged");
    const bool fits = size <= output.size();
    if (!fits) block_ = Bytes::uninitialized(size);
    if (!snappy::RawUncompress(block.data(), block.size(), fits ? output.data() : block_.data()))
      throw Error(ErrorKind::malformed, "a snappy payload is damaged");
    return fits ? size : 0;
  }

  bool is_framed_ = false;
  Bytes block_;  // Unpacked, and not yet handed out.
};

class Lz4Decoder final : public Decoder {
 public:
  Lz4Decoder() {
    LZ4F_dctx* made = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&made, LZ4F_VERSION)) != 0) throw std::bad_alloc{};
    context_.reset(made);
  }

 private:
  void reset(std::string_view /*packed*/) override { LZ4F_resetDecompressionContext(context_.get()); }

  Step step(std::string_view input, std::span<char> output) override {
    Step done{input.size(), output.size()};
    const std::size_t wanted =
        LZ4F_decompress(context_.get(), output.data(), &done.produced, input.data(), &done.consumed, nullptr);
    if (LZ4F_isError(wanted) != 0)
      throw Error(ErrorKind::malformed, "an lz4 payload is damaged: {}", LZ4F_getErrorName(wanted));
    done.frame_ended = wanted == 0;
    return done;
  }

  std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context_{
      nullptr, &LZ4F_freeDecompressionContext};
};

class ZstdDecoder final : public Decoder {
  void reset(std::string_view /*packed*/) override {
    ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
  }

  Step step(std::string_view input, std::span<char> output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t wanted = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(wanted) != 0)
      throw Error(ErrorKind::malformed, "a zstd payload is damaged: {}", ZSTD_getErrorName(wanted));
    return {from.pos, to.pos, wanted == 0};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), &ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<Decoder> Decoder::make(Codec codec) {
  switch (codec) {
    case Codec::gzip: return std::make_unique<GzipDecoder>();
    case Codec::snappy: return std::make_unique<SnappyDecoder>();
    case Codec::lz4: return std::make_unique<Lz4Decoder>();
    case Codec::zstd: return std::make_unique<ZstdDecoder>();
    case Codec::none: break;
  }
  throw Error(ErrorKind::malformed, "codec {} is unknown", static_cast<int>(codec));
}

void Decoder::start(std::string_view packed) {
  packed_ = packed;
  frame_ended_ = false;
  reset(packed);
}

std::size_t Decoder::read(std::span<char> into) {
  std::size_t filled = 0;
  while (filled < into.size() && (!frame_ended_ || !packed_.empty())) {
    const Step done = step(packed_, into.subspan(filled));
    if (done.consumed == 0 && done.produced == 0 && !done.frame_ended)
      throw Error(ErrorKind::malformed, "a compressed payload is cut short");
    packed_.remove_prefix(done.consumed);
    filled += done.produced;
    frame_ended_ = done.frame_ended;
  }
  return filled;
}

std::optional<Bytes> decompress_within(Codec codec, std::string_view packed, std::size_t limit) {
  thread_local std::map<Codec, std::unique_ptr<Decoder>>
      decoders;  // Making one costs more than a small batch.
  std::unique_ptr<Decoder>& decoder = decoders[codec];
  if (!decoder) decoder = Decoder::make(codec);
  decoder->start(packed);
  Bytes plain;
  std::size_t filled = 0;
  while (filled == plain.size() && filled <= limit) {
    const std::size_t size = std::min(limit + 1, std::max(filled * 2, (packed.size() * 4) + 256));
    plain = buffer_starting_with(plain.view(), size);
    filled += decoder->read({plain.data() + filled, size - filled});
  }
  if (filled <= limit) return plain.slice(0, filled);
  decoder.reset();  // It may hold a large block.
  return std::nullopt;
}

void throw_too_large(std::size_t limit) {
  throw Error(ErrorKind::malformed, "a batch unpacks to more than the limit of {} bytes", limit);
}

Bytes buffer_starting_with(std::string_view kept, std::size_t size) {
  Bytes buffer = Bytes::uninitialized(size);
  kept.copy(buffer.data(), kept.size());
  return buffer;
}

}  // namespace twinlog::records
