#include "engine/cluster/quorum_bootstrap.h"

#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

using enum QuorumStage;

bool holds_metadata(const QuorumStatusResponse& node) { return node.stage == formed || node.stage == alone; }

// One node of another cluster at a voter's address must not stop a node of the real cluster.
void check_cluster_identity(const QuorumStatusResponse& own, std::span<const QuorumStatusResponse> others,
                            std::size_t asked) {
  const auto is_against = [&](const QuorumStatusResponse& other) {
    return other.cluster.conflicts_with(own.cluster) && (holds_metadata(other) || !holds_metadata(own));
  };
  if (static_cast<std::size_t>(std::ranges::count_if(others, is_against)) * 2 <= asked) return;
  throw FatalError(
      "{}", describe_conflict("this node", own.cluster, std::ranges::find_if(others, is_against)->cluster));
}

BootstrapAction bootstrap_or_wait(const QuorumStatusResponse& own,
                                  const std::vector<QuorumStatusResponse>& same_cluster, bool wait_for_all) {
  const auto has_been_used = [](const QuorumStatusResponse& node) { return !node.cluster.nonce.empty(); };
  if (has_been_used(own) || std::ranges::any_of(same_cluster, has_been_used)) {
    return {.reason =
                "the cluster exists, but no reachable controller holds its metadata: start one that does, or "
                "see --recover in `twinlog broker --help`"};
  }
  for (const QuorumStatusResponse& other : same_cluster) {
    if (other.voters == own.voters) continue;
    return {.reason = fmt::format(
                "controller {} has the voters {}, and this one {}: give the first controllers the same "
                "controller.quorum.voters",
                other.node.value, to_string(other.voters), to_string(own.voters))};
  }
  const std::size_t present = same_cluster.size() + 1;
  if (present == own.voters.size() || (!wait_for_all && present * 2 > own.voters.size()))
    return {BootstrapAction::Kind::bootstrap};
  return {.reason = fmt::format("waiting for more of the controllers {} to start", to_string(own.voters))};
}

}  // namespace

BootstrapAction choose_bootstrap_action(const QuorumStatusResponse& own,
                                        std::span<const QuorumStatusResponse> others, std::size_t asked,
                                        bool wait_for_all) {
  check_cluster_identity(own, others, asked);
  std::vector<QuorumStatusResponse> same_cluster;
  std::int32_t recoveries = own.recoveries;
  for (const QuorumStatusResponse& other : others) {
    if (other.cluster.conflicts_with(own.cluster)) continue;
    same_cluster.push_back(other);
    recoveries = std::max(recoveries, other.recoveries);
  }
  BootstrapAction join{BootstrapAction::Kind::join};
  std::ranges::copy_if(same_cluster, std::back_inserter(join.hosts), [&](const QuorumStatusResponse& other) {
    return holds_metadata(other) && other.recoveries == recoveries;
  });
  if (own.stage == alone && !join.hosts.empty()) {
    throw FatalError(
        "controller {} holds the cluster's metadata, so this node's metadata.log is out of date: move that "
        "file away, and this node will join",
        join.hosts.front().node.value);
  }
  if (own.stage == alone) return {BootstrapAction::Kind::use_file};
  const auto lacks_this_voter = [&](const QuorumStatusResponse& host) {
    return host.stage == alone || (!host.members.empty() && !has(host.members, own.node));
  };
  // It began a cluster that the others never took part in.
  if (own.stage == bootstrapping && !join.hosts.empty() && std::ranges::all_of(join.hosts, lacks_this_voter))
    return join;
  if (own.stage != fresh && (own.recoveries == recoveries || join.hosts.empty()))
    return {BootstrapAction::Kind::resume};
  if (!join.hosts.empty()) return join;
  return asked == 0 ? BootstrapAction{BootstrapAction::Kind::use_file}
                    : bootstrap_or_wait(own, same_cluster, wait_for_all);
}

}  // namespace twinlog::engine
