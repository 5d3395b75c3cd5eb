// The part of Quorum that brings this node into the quorum, and keeps its etcd member running.

#include "common/base/log.h"
#include "common/client/errors.h"
#include "common/io/loop.h"
#include "engine/cluster/quorum.h"
#include "engine/metadata/local_metadata.h"

namespace twinlog::engine {
namespace {

constexpr Duration pause_between_tries{250};
constexpr Duration member_check_interval{500};
// A voter that is slow to start may be the one that holds the cluster's metadata.
constexpr Duration all_voters_timeout{10'000};
constexpr Duration longest_join{30'000};

}  // namespace

Task<> Quorum::start(Duration session_timeout) {
  session_timeout_ = session_timeout;
  if (directories_->disk().exists(directories_->metadata_file())) {
    file_ = co_await open_local_metadata(*directories_);
    Metadata held{{}, *file_};
    co_await held.catch_up();
    file_recoveries_ = held.image().cluster().recoveries;
  }
  co_await enter_quorum();
  if (!settings_->cluster.is_standalone()) tasks_.spawn(maintain_member());
}

Task<> Quorum::stop() {
  begin_stop();
  if (member_) co_await member_->stop();
}

Task<> Quorum::fetch_quorum_status(BrokerId id, std::vector<QuorumStatusResponse>& responses) {
  const std::string subject = fmt::format("quorum status of {} from {}", id.value, settings_->node_id.value);
  const QuorumStatusRequest request;
  refusing_.erase(id);
  try {
    const QuorumStatusResponse response = co_await controllers_->call(id, request);
    if (!response.outcome.ok()) throw Error("it responded with {}", response.outcome.text());
    if (response.node != id)
      throw Error("node {} is at its address: correct controller.quorum.voters", response.node.value);
    responses.push_back(response);
    log::resolved(subject, fmt::format("controller {} responds", id.value));
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::connection)) refusing_.insert(id);
    log::trouble(subject, fmt::format("controller {} cannot be queried: {}", id.value, fault.what()));
  }
}

Task<std::vector<QuorumStatusResponse>> Quorum::fetch_other_statuses() {
  std::vector<QuorumStatusResponse> responses;
  std::vector<Task<>> requests;
  for (const BrokerId id : controllers_->book().ids()) {
    if (id != settings_->node_id) requests.push_back(fetch_quorum_status(id, responses));
  }
  co_await io::all_of(std::move(requests));
  co_return responses;
}

Task<Replicas> Quorum::working_members() {
  std::vector<QuorumStatusResponse> responses = co_await fetch_other_statuses();
  responses.push_back(quorum_status());
  Replicas working;
  for (const QuorumStatusResponse& each : responses) {
    if (!each.members.empty()) working.push_back(each.node);
  }
  co_return working;
}

Task<BootstrapAction> Quorum::next_bootstrap_action(bool wait_for_all) {
  const std::vector<QuorumStatusResponse> others = co_await fetch_other_statuses();
  const std::size_t asked = std::max<std::size_t>(controllers_->book().ids().size(), 1) - 1;
  co_return choose_bootstrap_action(quorum_status(), others, asked, wait_for_all || !refusing_.empty());
}

Task<> Quorum::enter_quorum() {
  const std::string subject = fmt::format("voter {}", settings_->node_id.value);
  for (const Instant start = steady_now(); !is_in_quorum();) {
    const BootstrapAction action = co_await next_bootstrap_action(steady_now() - start < all_voters_timeout);
    if (action.kind == BootstrapAction::Kind::use_file) {
      if (!file_) file_ = co_await open_local_metadata(*directories_);
      if (member_) member_->discard();
      current_ = file_.get();
      break;
    }
    find_etcd();
    bool has_member = action.kind != BootstrapAction::Kind::wait;
    if (action.kind == BootstrapAction::Kind::wait) log::trouble(subject, action.reason);
    if (action.kind == BootstrapAction::Kind::bootstrap) member().adopt({quorum_status().voters});
    if (action.kind == BootstrapAction::Kind::join) has_member = co_await join(action.hosts);
    if (has_member) {
      co_await member_->check_version();
      start_member();
    } else {
      co_await io::sleep_for(pause_between_tries);
    }
  }
  log::resolved(subject, "this controller is in the quorum");
}

Task<bool> Quorum::join(const std::vector<QuorumStatusResponse>& hosts) {
  const BrokerId node = settings_->node_id;
  const JoinQuorumRequest request{directories_->identity(), node, broker_epoch_,
                                  settings_->cluster.voters.at(node)};
  for (const QuorumStatusResponse& host : hosts) {
    try {
      const JoinQuorumResponse response = co_await controllers_->call(host.node, request, longest_join);
      if (response.outcome.error == protocol::ErrorCode::duplicate_broker_registration) {
        // The session may be that of this node's last run.
        if (!refused_since_) refused_since_ = steady_now();
        if (steady_now() - *refused_since_ < 2 * session_timeout_) co_return false;
        throw FatalError("{}: give this node its own", response.outcome.message.value_or(""));
      }
      throw_if_error(response.outcome, controllers_->book().address_of(host.node));
      directories_->join(response.cluster);
      ControllerAddresses addresses;
      for (const ControllerChanged& each : response.controllers)
        addresses.emplace(each.id, each.address.value());
      controllers_->book().learn(addresses);
      member().discard();
      member_->adopt({response.members, true, host.recoveries});
      log::info("joining the controllers {}", to_string(response.members));
      refused_since_.reset();
      co_return true;
    } catch (const Error& fault) {
      log::trouble(fmt::format("voter {} at {}", node.value, host.node.value),
                   fmt::format("cannot join the controllers yet: {}", fault.what()));
    }
  }
  co_return false;
}

void Quorum::start_member() {
  if (is_stopping_) return;
  open_forwarders();
  member_->start();
  current_ = &member_->store();
}

void Quorum::open_forwarders() {
  for (const BrokerId id : controllers_->book().ids()) {
    if (id == settings_->node_id || forwarded_.contains(id)) continue;
    tasks_.spawn(member_->sockets().listen(peer_socket(id), std::bind_front(&Quorum::forward, this, id)));
    forwarded_.insert(id);
  }
}

Task<> Quorum::forward(BrokerId to, std::unique_ptr<io::Stream> local) {
  const std::string subject = fmt::format("tunnel to {} from {}", to.value, settings_->node_id.value);
  const TunnelRequest request{directories_->identity(), to};
  // etcd dials a dead member dozens of times a second, and each try could cost a handshake and a login.
  if (const auto failed = next_tunnel_try_.find(to); failed != next_tunnel_try_.end()) {
    if (steady_now() < failed->second) co_return;
    failed->second = steady_now() + pause_between_tries;
  }
  try {
    const std::unique_ptr<io::Stream> remote = co_await controllers_->tunnel(request);
    next_tunnel_try_.erase(to);
    log::resolved(subject, fmt::format("controller {} can be reached", to.value));
    co_await io::splice(*local, *remote, longest_tunnel_silence);
  } catch (const Error& fault) {
    next_tunnel_try_.try_emplace(to, steady_now() + pause_between_tries);
    log::trouble(subject, fmt::format("controller {} cannot be reached: {}", to.value, fault.what()),
                 "unreachable");
  }
}

Task<> Quorum::maintain_member() {
  while (!is_stopping_) {
    try {
      if (is_in_quorum() && current_ != file_.get()) {
        if (member_->is_running()) {
          co_await maintain_running_member();
        } else {
          co_await restart_member();
        }
      }
    } catch (const Error& fault) {
      members_.clear();
      log::debug("maintaining the etcd member: {}", fault.what());
    }
    co_await io::sleep_for(member_check_interval);
  }
}

Task<> Quorum::maintain_running_member() {
  open_forwarders();
  member_->trim_log();
  if (!member_->plan()->has_worked && !member_->plan()->joins) {
    const BootstrapAction action = co_await next_bootstrap_action(true);
    if (action.kind == BootstrapAction::Kind::join) {
      current_ = nullptr;
      member_->discard();
      co_return co_await enter_quorum();
    }
  }
  const std::vector<Voter> all = co_await voters();
  log::resolved("etcd in " + member_->directory().string(), "the etcd member runs again");
  co_await keep_space_free();
  const auto learner = std::ranges::find(all, false, &Voter::votes);
  if (learner == all.end()) co_return;
  const bool is_leader = co_await leads();
  if (!is_leader) co_return;
  co_await member_->etcd().promote(*learner);
  log::info("controller {} has caught up, and is now a voter", learner->node.value);
}

Task<> Quorum::keep_space_free() {
  const std::string subject = "space of etcd in " + member_->directory().string();
  const bool is_full = co_await member_->etcd().is_out_of_space();
  if (!is_full) co_return log::resolved(subject, "etcd has room again");
  log::trouble(
      subject,
      "etcd has filled its space quota, so the metadata cannot change: compacting and defragmenting it");
  co_await member_->etcd().free_space();
}

Task<> Quorum::restart_member() {
  members_.clear();
  const std::vector<QuorumStatusResponse> others = co_await fetch_other_statuses();
  Replicas known_members;
  for (const QuorumStatusResponse& other : others) {
    if (!other.cluster.conflicts_with(directories_->identity()) && other.stage == QuorumStage::formed)
      std::ranges::copy(other.members, std::back_inserter(known_members));
  }
  const bool was_removed = !known_members.empty() && !has(known_members, settings_->node_id);
  const bool failed_to_join = member_->plan()->joins && !member_->has_data();
  if (!was_removed && !failed_to_join) {
    log::trouble(
        "etcd in " + member_->directory().string(),
        fmt::format(
            "the etcd member has ended, and is started again; {} says why. If its data is damaged and "
            "most controllers run, stop this node and remove that directory",
            member_->log_file().string()));
    try {
      co_await member_->check_version();
      start_member();
    } catch (const Error& fault) {
      log::trouble("version of etcd in " + member_->directory().string(), fault.what());
    }
    co_return;
  }
  current_ = nullptr;
  member_->discard();
  if (has_voted_) {
    log::warning(
        "this controller has been removed from the quorum, and would join it again at its next start: take "
        "controller out of its process.roles and the node out of its voters list, or retire it");
  } else {
    co_await enter_quorum();
  }
}

}  // namespace twinlog::engine
