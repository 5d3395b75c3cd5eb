// The part of Quorum that stores, and that changes the voters.

#include "engine/cluster/quorum.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/metadata/local_metadata.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

constexpr Duration time_for_etcd{1000};  // On top of the request timeout.
constexpr Duration longest_member_start{8000};
// etcd takes one learner at a time, so one that never comes must not keep the others out.
constexpr Duration longest_learning{10'000};

}  // namespace

Quorum::Quorum(const Settings& settings, NodeDirectories& directories, ControllerClient& controllers,
               BrokerEpoch broker_epoch)
    : settings_(&settings),
      directories_(&directories),
      controllers_(&controllers),
      broker_epoch_(broker_epoch) {
  if (settings.cluster.is_controller && !settings.cluster.is_standalone() &&
      directories.disk().exists(directories.quorum_directory()))
    member();
}

EtcdMember& Quorum::member() {
  if (!member_) member_.emplace(directories_->disk(), directories_->quorum_directory(), settings_->node_id);
  return *member_;
}

MetadataStore& Quorum::current() const {
  if (current_ == nullptr) throw Error("controller {} is not in the quorum", settings_->node_id.value);
  return *current_;
}

QuorumStatusResponse Quorum::quorum_status() const {
  QuorumStatusResponse own{.cluster = directories_->identity(), .node = settings_->node_id};
  if (!is_stopping_) own.members = members_;
  for (const auto& [id, address] : settings_->cluster.voters) own.voters.push_back(id);
  if (directories_->disk().exists(directories_->metadata_file())) {
    own.stage = QuorumStage::alone;
    own.recoveries = file_recoveries_;
  } else if (member_ && member_->plan()) {
    own.stage = member_->plan()->has_worked ? QuorumStage::formed : QuorumStage::bootstrapping;
    own.recoveries = member_->plan()->recoveries;
  }
  return own;
}

Replicas Quorum::other_controllers() const {
  return without(controllers_->book().ids(), {settings_->node_id});
}

BrokerId Quorum::next_controller() const {
  const Replicas ids = other_controllers();
  return ids.empty() ? BrokerId{} : ids[failed_requests_ % ids.size()];
}

template <class Request>
Task<typename Request::Response> Quorum::ask_controller(const Request& request, Duration wait) {
  const BrokerId id = next_controller();
  try {
    auto response = co_await controllers_->call(
        id, request, wait + (request.known == MetadataOffset{0} ? etcd_snapshot_timeout : time_for_etcd));
    const ApiError& outcome = response.outcome;
    if (outcome.error == protocol::ErrorCode::kafka_storage_error)
      throw Error(ErrorKind::disk, "controller {}: {}", id.value, outcome.message.value_or(""));
    if (outcome.error == protocol::ErrorCode::inconsistent_cluster_id && !has_copy() &&
        request.known == MetadataOffset{0}) {
      of_other_cluster_.insert(id);
      if (of_other_cluster_.size() * 2 > other_controllers().size())
        throw FatalError("{}", outcome.message.value_or(""));
    }
    throw_if_error(outcome, controllers_->book().address_of(id));
    co_return response;
  } catch (const Error&) {
    if (id == next_controller()) ++failed_requests_;
    throw;
  }
}

Task<MetadataTail> Quorum::read(MetadataOffset known, Duration wait) {
  try {
    co_return co_await read_own_copy(known, wait);
  } catch (const Error&) {
    if (!next_controller().known()) throw;
  }
  const ReadMetadataRequest request{directories_->identity(), known, static_cast<std::int32_t>(wait.count())};
  const ReadMetadataResponse response = co_await ask_controller(request, wait);
  co_return response.tail;
}

Task<bool> Quorum::append(MetadataOffset known, Bytes entry) {
  try {
    co_return co_await append_to_own_copy(known, entry);
  } catch (const Error& fault) {
    if (fault.is(ErrorKind::disk) || !next_controller().known()) throw;
  }
  const AppendMetadataRequest request{directories_->identity(), known, entry};
  const AppendMetadataResponse response = co_await ask_controller(request, {});
  co_return response.stored;
}

Task<MetadataTail> Quorum::read_own_copy(MetadataOffset known, Duration wait) {
  MetadataStore& store = current();
  MetadataTail tail = co_await store.read(known, wait);
  if (&store == file_.get() || !member_->plan()) co_return tail;
  has_voted_ = true;  // A learner serves no read.
  if (tail.end == MetadataOffset{0}) {
    const Bytes created{
        encode_records(bootstrap_records(directories_->identity(), settings_->cluster.voters))};
    co_await store.seed(MetadataOffset{1}, created);
    tail = co_await store.read(known, {});
  }
  if (std::optional<EtcdMemberPlan> plan = member_->plan(); plan && !std::exchange(plan->has_worked, true))
    member_->adopt(*plan);
  co_return tail;
}

Task<bool> Quorum::append_to_own_copy(MetadataOffset known, Bytes entry) {
  io::Mutex::Lock lock;
  if (current_ == file_.get()) lock = co_await writing_file_.lock();
  co_return co_await current().append(known, std::move(entry));
}

Task<> Quorum::seed(MetadataOffset offset, Bytes snapshot) {
  return current().seed(offset, std::move(snapshot));
}

bool Quorum::wants_compaction() const { return is_in_quorum() && current_->wants_compaction(); }

Task<> Quorum::compact(MetadataOffset offset, Bytes snapshot) {
  io::Mutex::Lock lock;
  if (current_ == file_.get()) lock = co_await writing_file_.lock();
  co_await current().compact(offset, std::move(snapshot));
}

Task<bool> Quorum::leads() { co_return co_await current().leads(); }

Task<std::vector<Voter>> Quorum::voters() {
  if (&current() == file_.get()) co_return std::vector{Voter{settings_->node_id}};
  std::vector<Voter> voters = co_await member_->etcd().voters();
  members_.clear();
  for (const Voter& voter : voters) {
    members_.push_back(voter.node);
    if (!voter.votes && voter.member_id != learner_.first) learner_ = {voter.member_id, steady_now()};
  }
  co_return voters;
}

// The file stays authoritative until it is renamed, so a crash before that changes nothing.
Task<> Quorum::leave_file() {
  member().discard();
  member_->adopt({.members = {settings_->node_id}, .recoveries = file_recoveries_});
  co_await member_->check_version();
  member_->start();
  for (const Instant deadline = steady_now() + longest_member_start;;) {
    try {
      co_await member_->store().read(MetadataOffset{0}, {});
      break;
    } catch (const Error&) {
      if (steady_now() > deadline) throw Error("etcd does not start: see {}", member_->log_file().string());
    }
    co_await io::sleep_for(Duration{50});
  }
  const io::Mutex::Lock lock = co_await writing_file_.lock();
  member_->adopt({.members = {settings_->node_id}, .recoveries = file_recoveries_, .has_worked = true});
  co_await move_metadata(*file_, member_->store(), *directories_);
  current_ = &member_->store();
  log::info("a second controller is joining, so the metadata has moved to an etcd member in {}",
            member_->directory().string());
}

Task<Replicas> Quorum::add_voter(BrokerId node) {
  const io::Mutex::Lock lock = co_await changing_voters_.lock();
  if (&current() == file_.get()) co_await leave_file();
  open_forwarders();
  const std::vector<Voter> before = co_await voters();
  for (const Voter& voter : before) {
    if (voter.votes || voter.node == node) continue;
    if (steady_now() - learner_.second < longest_learning)
      throw Error("controller {} is joining first", voter.node.value);
  }
  for (const Voter& voter : before) {
    if (voter.node == node || !voter.votes) co_await member_->etcd().remove(voter);
  }
  const std::vector<Voter> after = co_await member_->etcd().add_learner(node);
  members_.clear();
  for (const Voter& voter : after) members_.push_back(voter.node);
  co_return members_;
}

Task<> Quorum::remove_voter(Voter voter) {
  const io::Mutex::Lock lock = co_await changing_voters_.lock();
  co_await member().etcd().remove(voter);
  std::erase(members_, voter.node);
}

Task<std::unique_ptr<io::Stream>> Quorum::connect_to_member() {
  try {
    if (member_) co_return co_await member_->sockets().connect(peer_socket(settings_->node_id));
  } catch (const Error& failure) {
    if (!failure.is(ErrorKind::connection)) throw;
    // Its socket is missing or stale.
  }
  throw Error("its etcd member is not running");
}

}  // namespace twinlog::engine
