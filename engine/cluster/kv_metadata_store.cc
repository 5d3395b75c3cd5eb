// In etcd the keys are `snapshot` and `entry/<position>`, and in ZooKeeper `twinlog/snapshot` and
// `twinlog/entries/<position>`. A value is the byte 1, the position in 64 bits, and the body in zstd.

#include "engine/cluster/kv_metadata_store.h"
#include "common/base/binary.h"
#include "common/io/event.h"
#include "common/records/compression.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

constexpr std::uint8_t format_version = 1;
constexpr std::size_t unpacked_limit = std::size_t{512} << 20;
constexpr std::size_t compaction_slack = 1 << 20;
constexpr std::size_t cost_of_an_entry = 1 << 10;  // So that small ones do not pile up.

struct Item {
  MetadataOffset offset;
  Bytes bytes;
};

std::string pack(MetadataOffset offset, const Bytes& bytes) {
  std::string packed;
  append_big_endian(packed, format_version);
  append_big_endian(packed, offset.value);
  return packed.append(records::compress(records::Codec::zstd, bytes.view()).view());
}

Item unpack(std::string_view packed) {
  BinaryReader reader{packed};
  if (const auto version = reader.big_endian<std::uint8_t>(); version != format_version) {
    throw FatalError(
        "the cluster's metadata is in format {}, and this Twinlog reads format {}: run a newer release",
        version, format_version);
  }
  const MetadataOffset offset{reader.big_endian<std::int64_t>()};
  return {offset, records::decompress(records::Codec::zstd, reader.rest(), unpacked_limit)};
}

}  // namespace

void KvMetadataStore::notify_readers() {
  ++change_count_;
  changed_.notify();
}

Task<MetadataTail> KvMetadataStore::read(MetadataOffset known, Duration wait) {
  for (const Instant deadline = steady_now() + wait;;) {
    const std::uint64_t count_before = change_count_;
    const Contents contents = co_await fetch(known);
    const bool is_final = contents.snapshot || !contents.entries.empty() || steady_now() >= deadline;
    if (!is_final && change_count_ == count_before) co_await changed_.wait_until(deadline);
    if (is_final || change_count_ == count_before) co_return tail_of(contents, known);
  }
}

Task<bool> KvMetadataStore::append(MetadataOffset known, Bytes entry) {
  const bool stored = co_await add(known, pack(known + 1, entry));
  if (stored) count(known + 1, entry);
  co_return stored;
}

Task<> KvMetadataStore::seed(MetadataOffset offset, Bytes snapshot) {
  return begin(offset, pack(offset, snapshot), pack(offset, {}));
}

bool KvMetadataStore::wants_compaction() const {
  return is_leader_ && growth_ > snapshot_size_ + compaction_slack;
}

Task<> KvMetadataStore::compact(MetadataOffset offset, Bytes snapshot) {
  growth_ = 0;
  snapshot_size_ = snapshot.size();
  return cut(offset, pack(offset, snapshot));
}

MetadataTail KvMetadataStore::tail_of(const Contents& contents, MetadataOffset known) {
  MetadataTail tail{.end = known};
  if (contents.snapshot) {
    const Item snapshot = unpack(*contents.snapshot);
    tail = {.snapshot = snapshot.bytes, .end = snapshot.offset};
    snapshot_size_ = snapshot.bytes.size();
  }
  for (const std::string& packed : contents.entries) {
    Item entry = unpack(packed);
    if (entry.offset <= tail.end) continue;
    if (entry.offset != tail.end + 1) throw Error("entry {} of the metadata is missing", tail.end.value + 1);
    count(entry.offset, entry.bytes);
    tail.entries.push_back(std::move(entry.bytes));
    tail.end = entry.offset;
  }
  return tail;
}

void KvMetadataStore::count(MetadataOffset offset, const Bytes& entry) {
  if (offset <= counted_) return;
  counted_ = offset;
  growth_ += entry.size() + cost_of_an_entry;
}

}  // namespace twinlog::engine
