#include "mirror/link/echo_rules.h"

#include <fmt/format.h>

#include <algorithm>

namespace twinlog::mirror {
namespace {

Screening stop_before(const records::BatchHeader& header, StopCause cause, std::string reason) {
  return {false, LinkStop{cause, std::move(reason), SourceOffset{header.base_offset.value}}};
}

Screening stop_for_unknown_origin(const records::BatchHeader& header, Authorship origin,
                                  const std::string& alias) {
  if (origin == Authorship::not_known_yet) {
    return stop_before(
        header, StopCause::transient,
        fmt::format("the flow from {} writes here without a producer id, and has not yet stored "
                    "whether this batch is its copy; check that it runs",
                    alias));
  }
  return stop_before(
      header, StopCause::blocked,
      fmt::format("MirrorMaker 2 may have copied this batch from {}, so copying it could echo it "
                  "back; move the link past MirrorMaker 2's copies with `twinlog reset`",
                  alias));
}

}  // namespace

Screening screen_batch(const records::BatchHeader& header, const SharedPartition& shared,
                       const LinkPosition& own, std::vector<ClusterTopic>& upstream) {
  const Authorship origin = shared.came_from_target(header);
  if (origin == Authorship::yes || shared.is_left_out(header)) return {.copies = false};
  if (origin != Authorship::no) return stop_for_unknown_origin(header, origin, shared.opposite->alias);
  const ClusterTopic target{own.target_cluster, own.target_topic, own.target_topic_id};
  for (const OtherLink& feeder : shared.feeders) {
    if (feeder.progress.wrote(header) == Authorship::no) continue;
    std::vector<ClusterTopic> origins = feeder.progress.position.upstream;
    origins.push_back(feeder.source_topic());
    if (std::ranges::any_of(origins, [&](const ClusterTopic& origin) { return origin.is(target); })) {
      return stop_before(
          header, StopCause::blocked,
          fmt::format("this batch came by way of {}, which also gets records from the target, so "
                      "copying it could echo it round a ring of flows; take the topic out of one "
                      "of them, or give the copies prefixed names",
                      feeder.alias));
    }
    std::erase_if(origins,
                  [&](const ClusterTopic& origin) { return std::ranges::count(own.upstream, origin) > 0; });
    if (origins.empty()) continue;
    upstream.insert(upstream.end(), origins.begin(), origins.end());
    return stop_before(header, StopCause::requested, "");
  }
  return {};
}

}  // namespace twinlog::mirror
