#include "engine/cluster/quorum_bootstrap.h"

#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

using enum QuorumStage;

bool holds_metadata(const GreetResponse& node) { return node.stage == formed || node.stage == alone; }

// One stranger at a voter's address must not stop a node of the real cluster.
void check_not_outvoted(const GreetResponse& own, std::span<const GreetResponse> others, std::size_t asked) {
  const auto is_against = [&](const GreetResponse& other) {
    return other.cluster.conflicts_with(own.cluster) && (holds_metadata(other) || !holds_metadata(own));
  };
  if (static_cast<std::size_t>(std::ranges::count_if(others, is_against)) * 2 <= asked) return;
  throw Fatal("{}",
              describe_conflict("this node", own.cluster, std::ranges::find_if(others, is_against)->cluster));
}

Move found_or_wait(const GreetResponse& own, const std::vector<GreetResponse>& kin, bool patient) {
  const auto has_been_used = [](const GreetResponse& node) { return !node.cluster.founding.empty(); };
  if (has_been_used(own) || std::ranges::any_of(kin, has_been_used)) {
    return {
        .reason =
            "the cluster exists, but no controller that answers holds its metadata: start one that does, or "
            "see --recover in `twinlog broker --help`"};
  }
  for (const GreetResponse& other : kin) {
    if (other.voters == own.voters) continue;
    return {.reason = fmt::format(
                "controller {} has the voters {}, and this one {}: give the first controllers the same "
                "controller.quorum.voters",
                other.node.value, to_string(other.voters), to_string(own.voters))};
  }
  const std::size_t present = kin.size() + 1;
  if (present == own.voters.size() || (!patient && present * 2 > own.voters.size()))
    return {Move::Kind::found};
  return {.reason = fmt::format("waiting for more of the controllers {} to start", to_string(own.voters))};
}

}  // namespace

Move choose_move(const GreetResponse& own, std::span<const GreetResponse> others, std::size_t asked,
                 bool patient) {
  check_not_outvoted(own, others, asked);
  std::vector<GreetResponse> kin;
  std::int32_t recoveries = own.recoveries;
  for (const GreetResponse& other : others) {
    if (other.cluster.conflicts_with(own.cluster)) continue;
    kin.push_back(other);
    recoveries = std::max(recoveries, other.recoveries);
  }
  Move join{Move::Kind::join};
  std::ranges::copy_if(kin, std::back_inserter(join.hosts), [&](const GreetResponse& other) {
    return holds_metadata(other) && other.recoveries == recoveries;
  });
  if (own.stage == alone && !join.hosts.empty()) {
    throw Fatal(
        "controller {} holds the cluster's metadata, so this node's metadata.log is out of date: move that "
        "file away, and this node will join",
        join.hosts.front().node.value);
  }
  if (own.stage == alone) return {Move::Kind::use_file};
  const auto has_no_seat_for_it = [&](const GreetResponse& host) {
    return host.stage == alone || (!host.members.empty() && !has(host.members, own.node));
  };
  // It began a cluster that the others never took part in.
  if (own.stage == founding && !join.hosts.empty() && std::ranges::all_of(join.hosts, has_no_seat_for_it))
    return join;
  if (own.stage != fresh && (own.recoveries == recoveries || join.hosts.empty())) return {Move::Kind::resume};
  if (!join.hosts.empty()) return join;
  return asked == 0 ? Move{Move::Kind::use_file} : found_or_wait(own, kin, patient);
}

}  // namespace twinlog::engine
