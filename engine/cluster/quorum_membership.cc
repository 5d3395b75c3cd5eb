// The part of Quorum that gets this node its seat, and keeps it.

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
constexpr Duration patience_for_all_voters{10'000};
constexpr Duration longest_join{30'000};

}  // namespace

Task<> Quorum::start(Duration session_timeout) {
  session_timeout_ = session_timeout;
  if (folders_->disk().exists(folders_->metadata_file())) {
    file_ = co_await open_own_file(*folders_);
    Metadata held{{}, *file_};
    co_await held.catch_up();
    file_recoveries_ = held.image().founding().recoveries;
  }
  co_await take_seat();
  if (!settings_->cluster.is_standalone()) io::spawn(keep_member());
}

Task<> Quorum::stop() {
  retreat();
  if (member_) co_await member_->stop();
}

Task<> Quorum::greet(BrokerId id, std::vector<GreetResponse>& answers) {
  const std::string subject = fmt::format("greeting {} from {}", id.value, settings_->node_id.value);
  const GreetRequest request;
  refusing_.erase(id);
  try {
    const GreetResponse answer = co_await controllers_->call(id, request);
    if (!answer.outcome.ok())
      throw Error("it answers {}", client::explain(answer.outcome.error, answer.outcome.message));
    if (answer.node != id)
      throw Error("node {} is at its address: correct controller.quorum.voters", answer.node.value);
    answers.push_back(answer);
    log::resolved(subject, fmt::format("controller {} answers", id.value));
  } catch (const Error& fault) {
    if (dynamic_cast<const io::ConnectionError*>(&fault) == nullptr) refusing_.insert(id);
    log::trouble(subject, fmt::format("controller {} cannot be asked: {}", id.value, fault.what()));
  }
}

Task<std::vector<GreetResponse>> Quorum::greet_others() {
  std::vector<GreetResponse> answers;
  std::vector<Task<>> greetings;
  for (const BrokerId id : controllers_->book().ids()) {
    if (id != settings_->node_id) greetings.push_back(greet(id, answers));
  }
  co_await io::all_of(std::move(greetings));
  co_return answers;
}

Task<Replicas> Quorum::working_members() {
  std::vector<GreetResponse> answers = co_await greet_others();
  answers.push_back(standing());
  Replicas working;
  for (const GreetResponse& each : answers) {
    if (!each.members.empty()) working.push_back(each.node);
  }
  co_return working;
}

Task<Move> Quorum::next_move(bool patient) {
  const std::vector<GreetResponse> others = co_await greet_others();
  const std::size_t asked = std::max<std::size_t>(controllers_->book().ids().size(), 1) - 1;
  co_return choose_move(standing(), others, asked, patient || !refusing_.empty());
}

Task<> Quorum::take_seat() {
  const std::string subject = fmt::format("seat of {}", settings_->node_id.value);
  for (const Instant start = steady_now(); !is_seated();) {
    const Move move = co_await next_move(steady_now() - start < patience_for_all_voters);
    if (move.kind == Move::Kind::use_file) {
      if (!file_) file_ = co_await open_own_file(*folders_);
      if (member_) member_->discard();
      current_ = file_.get();
      break;
    }
    find_etcd();
    bool has_member = move.kind != Move::Kind::wait;
    if (move.kind == Move::Kind::wait) log::trouble(subject, move.reason);
    if (move.kind == Move::Kind::found) member().adopt({standing().voters});
    if (move.kind == Move::Kind::join) has_member = co_await join(move.hosts);
    if (has_member) {
      start_member();
    } else {
      co_await io::sleep_for(pause_between_tries);
    }
  }
  log::resolved(subject, "this controller has its seat in the quorum");
}

Task<bool> Quorum::join(const std::vector<GreetResponse>& hosts) {
  const BrokerId node = settings_->node_id;
  const JoinQuorumRequest request{folders_->identity(), node, run_, settings_->cluster.voters.at(node)};
  for (const GreetResponse& host : hosts) {
    try {
      const JoinQuorumResponse answer = co_await controllers_->call(host.node, request, longest_join);
      if (answer.outcome.error == protocol::ErrorCode::duplicate_broker_registration) {
        // The session may be that of this node's last run.
        if (!refused_since_) refused_since_ = steady_now();
        if (steady_now() - *refused_since_ < 2 * session_timeout_) co_return false;
        throw Fatal("{}: give this node its own", answer.outcome.message.value_or(""));
      }
      throw_if_refused(answer.outcome, controllers_->book().address_of(host.node));
      folders_->join(answer.cluster);
      ControllerAddresses addresses;
      for (const ControllerChanged& each : answer.controllers)
        addresses.emplace(each.id, each.address.value());
      controllers_->book().learn(addresses);
      member().discard();
      member_->adopt({answer.members, true, host.recoveries});
      log::info("joining the controllers {}", to_string(answer.members));
      refused_since_.reset();
      co_return true;
    } catch (const Error& fault) {
      log::trouble(fmt::format("seat of {} at {}", node.value, host.node.value),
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
    member_->sockets().listen(peer_socket(id), std::bind_front(&Quorum::forward, this, id));
    forwarded_.insert(id);
  }
}

Task<> Quorum::forward(BrokerId to, std::unique_ptr<io::Stream> local) {
  const std::string subject = fmt::format("tunnel to {} from {}", to.value, settings_->node_id.value);
  const TunnelRequest request{folders_->identity(), to};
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

Task<> Quorum::keep_member() {
  while (!is_stopping_) {
    try {
      if (is_seated() && current_ != file_.get()) {
        if (member_->is_running()) {
          co_await tend_member();
        } else {
          co_await revive_member();
        }
      }
    } catch (const Error& fault) {
      members_.clear();
      log::debug("looking after the etcd member: {}", fault.what());
    }
    co_await io::sleep_for(member_check_interval);
  }
}

Task<> Quorum::tend_member() {
  open_forwarders();
  member_->trim_log();
  if (!member_->plan()->has_worked && !member_->plan()->joins) {
    const Move move = co_await next_move(true);
    if (move.kind == Move::Kind::join) {
      current_ = nullptr;
      member_->discard();
      co_return co_await take_seat();
    }
  }
  const std::vector<Seat> all = co_await seats();
  log::resolved("etcd in " + member_->folder().string(), "the etcd member runs again");
  const auto learner = std::ranges::find(all, false, &Seat::votes);
  if (learner == all.end()) co_return;
  const bool is_leader = co_await leads();
  if (!is_leader) co_return;
  co_await member_->etcd().promote(*learner);
  log::info("controller {} has caught up, and now votes", learner->node.value);
}

Task<> Quorum::revive_member() {
  members_.clear();
  const std::vector<GreetResponse> others = co_await greet_others();
  Replicas seated;
  for (const GreetResponse& other : others) {
    if (!other.cluster.conflicts_with(folders_->identity()) && other.stage == QuorumStage::formed)
      std::ranges::copy(other.members, std::back_inserter(seated));
  }
  const bool is_dismissed = !seated.empty() && !has(seated, settings_->node_id);
  const bool failed_to_join = member_->plan()->joins && !member_->has_data();
  if (!is_dismissed && !failed_to_join) {
    log::trouble(
        "etcd in " + member_->folder().string(),
        fmt::format(
            "the etcd member has ended, and is started again; {} says why. If its data is damaged and "
            "most controllers run, stop this node and remove that folder",
            member_->log_file().string()));
    start_member();
    co_return;
  }
  current_ = nullptr;
  member_->discard();
  if (has_voted_) {
    log::warning(
        "this controller has been removed from the quorum, and would join it again at its next start: take "
        "controller out of its process.roles and the node out of its voters list, or retire it");
  } else {
    co_await take_seat();
  }
}

}  // namespace twinlog::engine
