#include "mirror/lanes/parcel.h"

#include "common/records/record_reader.h"

namespace twinlog::mirror {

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
  records::RecordReader reader{parcel.batch};
  std::int32_t index = 0;
  for (const SourceSpan& span : parcel.spans) {
    for (std::int64_t step = 0; step < span.count; ++step, ++index) {
      (index < parcel.count() / 2 ? first : second).add(*reader.next(), span.first + step);
    }
  }
  std::pair halves{std::move(first).finish(), std::move(second).finish()};
  halves.first.memory = halves.second.memory = parcel.memory;
  return halves;
}

}  // namespace twinlog::mirror
