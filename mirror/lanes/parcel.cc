#include "mirror/lanes/parcel.h"

#include <algorithm>
#include <set>
#include <span>

#include "common/records/record_reader.h"

namespace twinlog::mirror {
namespace {

constexpr std::size_t joined_size = std::size_t{128} << 10;

void visit_records(const Parcel& parcel, const auto& visit) {
  records::RecordReader reader{parcel.batch};
  for (const SourceSpan& span : parcel.spans) {
    for (std::int64_t step = 0; step < span.count; ++step) visit(*reader.next(), span.first + step);
  }
  reader.next();  // Throws if the payload holds more.
}

bool joins(const Parcel& before, const Parcel& next, bool keeps_offsets) {
  const SourceSpan& last = before.spans.back();
  return is_tiny(before.batch.header()) && is_tiny(next.batch.header()) &&
         before.batch.header().codec == next.batch.header().codec &&
         (!keeps_offsets || last.first + last.count == next.spans.front().first);
}

std::vector<Parcel> join(std::span<const Parcel> run) {
  const records::Codec codec = run.front().batch.header().codec;
  std::vector<Parcel> joined;
  ParcelBuilder builder{codec};
  for (const Parcel& parcel : run) {
    if (builder.unpacked_size() >= joined_size)
      joined.push_back(std::exchange(builder, ParcelBuilder{codec}).finish());
    visit_records(parcel,
                  [&](const records::Record& record, SourceOffset source) { builder.add(record, source); });
  }
  joined.push_back(std::move(builder).finish());
  const auto shares = std::make_shared<std::set<std::shared_ptr<const void>, std::owner_less<>>>();
  for (const Parcel& parcel : run) shares->insert(parcel.memory);
  for (Parcel& parcel : joined) parcel.memory = shares;
  return joined;
}

}  // namespace

std::vector<Run> Parcel::runs(TargetOffset target) const {
  std::vector<Run> placed;
  placed.reserve(spans.size());
  for (const SourceSpan& span : spans) {
    placed.push_back({span.first, target, span.count});
    target = target + span.count;
  }
  return placed;
}

std::size_t memory_of(const std::vector<Parcel>& parcels) {
  constexpr std::size_t overhead = sizeof(Parcel) + 64;
  std::size_t bytes = 0;
  for (const Parcel& parcel : parcels) bytes += parcel.batch.header().size + overhead;
  return bytes;
}

void ParcelBuilder::add(const records::Record& record, SourceOffset source) {
  batch_.add(record);
  if (spans_.empty() || spans_.back().first + spans_.back().count != source) spans_.push_back({source, 0});
  ++spans_.back().count;
}

Parcel ParcelBuilder::finish() && { return {batch_.finish(), std::move(spans_)}; }

std::pair<Parcel, Parcel> split(const Parcel& parcel) {
  ParcelBuilder first{parcel.batch.header().codec};
  ParcelBuilder second{parcel.batch.header().codec};
  std::int32_t index = 0;
  visit_records(parcel, [&](const records::Record& record, SourceOffset source) {
    (index++ < parcel.count() / 2 ? first : second).add(record, source);
  });
  std::pair halves{std::move(first).finish(), std::move(second).finish()};
  halves.first.memory = halves.second.memory = parcel.memory;
  return halves;
}

bool is_tiny(const records::BatchHeader& header) {
  constexpr std::size_t limit = std::size_t{4} << 10;
  return header.size <= limit && (header.record_count == 1 || header.codec == records::Codec::none);
}

std::vector<Parcel> join_tiny(std::vector<Parcel> parcels, bool keeps_offsets) {
  std::vector<Parcel> result;
  for (auto first = parcels.begin(); first != parcels.end();) {
    auto end = std::next(first);
    while (end != parcels.end() && joins(*std::prev(end), *end, keeps_offsets)) ++end;
    std::span<Parcel> run{std::exchange(first, end), end};
    std::vector<Parcel> joined;
    try {
      if (run.size() > 1) joined = join(run);
    } catch (const Malformed&) {
      joined.clear();
    }
    std::ranges::move(joined.empty() ? run : std::span{joined}, std::back_inserter(result));
  }
  return result;
}

}  // namespace twinlog::mirror
