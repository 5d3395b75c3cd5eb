// The part of Quorum that stores, and that changes who has a seat.

#include "engine/cluster/quorum.h"

#include "common/base/log.h"
#include "common/io/loop.h"
#include "engine/metadata/local_metadata.h"

namespace twinlog::engine {
namespace {

constexpr Duration longest_member_start{8000};
// etcd takes one learner at a time, so one that never comes must not keep the others out.
constexpr Duration longest_learning{10'000};

}  // namespace

Quorum::Quorum(const Settings& settings, NodeFolders& folders, Controllers& controllers, BrokerEpoch run)
    : settings_(&settings), folders_(&folders), controllers_(&controllers), run_(run) {
  if (!settings.cluster.is_standalone() && folders.disk().exists(folders.quorum_folder())) member();
}

Member& Quorum::member() {
  if (!member_) member_.emplace(folders_->disk(), folders_->quorum_folder(), settings_->node_id);
  return *member_;
}

MetadataStore& Quorum::current() const {
  if (current_ == nullptr) throw Error("controller {} has no seat in the quorum", settings_->node_id.value);
  return *current_;
}

GreetResponse Quorum::standing() const {
  GreetResponse own{.cluster = folders_->identity(), .node = settings_->node_id};
  if (!is_stopping_) own.members = members_;
  for (const auto& [id, address] : settings_->cluster.voters) own.voters.push_back(id);
  if (folders_->disk().exists(folders_->metadata_file())) {
    own.stage = QuorumStage::alone;
    own.recoveries = file_recoveries_;
  } else if (member_ && member_->plan()) {
    own.stage = member_->plan()->has_worked ? QuorumStage::formed : QuorumStage::founding;
    own.recoveries = member_->plan()->recoveries;
  }
  return own;
}

Task<MetadataTail> Quorum::read(MetadataPosition known, Duration wait) {
  MetadataStore& store = current();
  MetadataTail tail = co_await store.read(known, wait);
  if (&store == file_.get() || !member_->plan()) co_return tail;
  has_voted_ = true;  // A learner answers no read.
  if (tail.end == MetadataPosition{0}) {
    const Bytes founding{encode_records(founding_records(folders_->identity(), settings_->cluster.voters))};
    co_await store.seed(MetadataPosition{1}, founding);
    tail = co_await store.read(known, {});
  }
  if (std::optional<MemberPlan> plan = member_->plan(); plan && !std::exchange(plan->has_worked, true))
    member_->adopt(*plan);
  co_return tail;
}

Task<bool> Quorum::append(MetadataPosition known, Bytes entry) {
  io::Mutex::Lock lock;
  if (current_ == file_.get()) lock = co_await writing_file_.lock();
  co_return co_await current().append(known, std::move(entry));
}

Task<> Quorum::seed(MetadataPosition position, Bytes snapshot) {
  return current().seed(position, std::move(snapshot));
}

bool Quorum::wants_compaction(MetadataPosition end) const {
  return is_seated() && current_->wants_compaction(end);
}

Task<> Quorum::compact(MetadataPosition position, Bytes snapshot) {
  io::Mutex::Lock lock;
  if (current_ == file_.get()) lock = co_await writing_file_.lock();
  co_await current().compact(position, std::move(snapshot));
}

Task<bool> Quorum::leads() { co_return co_await current().leads(); }

Task<std::vector<Seat>> Quorum::seats() {
  if (&current() == file_.get()) co_return std::vector{Seat{settings_->node_id}};
  std::vector<Seat> seats = co_await member_->etcd().seats();
  members_.clear();
  for (const Seat& seat : seats) {
    members_.push_back(seat.node);
    if (!seat.votes && seat.member_id != learner_.first) learner_ = {seat.member_id, steady_now()};
  }
  co_return seats;
}

// The file stays the truth until it loses its name, so a crash before that changes nothing.
Task<> Quorum::leave_file() {
  member().discard();
  member_->adopt({.members = {settings_->node_id}, .recoveries = file_recoveries_});
  member_->start();
  for (const Instant deadline = steady_now() + longest_member_start;;) {
    try {
      co_await member_->store().read(MetadataPosition{0}, {});
      break;
    } catch (const Error&) {
      if (steady_now() > deadline) throw Error("etcd does not start: see {}", member_->log_file().string());
    }
    co_await io::sleep_for(Duration{50});
  }
  const io::Mutex::Lock lock = co_await writing_file_.lock();
  member_->adopt({.members = {settings_->node_id}, .recoveries = file_recoveries_, .has_worked = true});
  co_await move_metadata(*file_, member_->store(), *folders_);
  current_ = &member_->store();
  log::info("a second controller is joining, so the metadata has moved to an etcd member in {}",
            member_->folder().string());
}

Task<Replicas> Quorum::admit(BrokerId node) {
  const io::Mutex::Lock lock = co_await changing_seats_.lock();
  if (&current() == file_.get()) co_await leave_file();
  open_forwarders();
  const std::vector<Seat> before = co_await seats();
  for (const Seat& seat : before) {
    if (seat.votes || seat.node == node) continue;
    if (steady_now() - learner_.second < longest_learning)
      throw Error("controller {} is joining first", seat.node.value);
  }
  for (const Seat& seat : before) {
    if (seat.node == node || !seat.votes) co_await member_->etcd().remove(seat);
  }
  const std::vector<Seat> after = co_await member_->etcd().add_learner(node);
  members_.clear();
  for (const Seat& seat : after) members_.push_back(seat.node);
  co_return members_;
}

Task<> Quorum::dismiss(Seat seat) {
  const io::Mutex::Lock lock = co_await changing_seats_.lock();
  co_await member().etcd().remove(seat);
  std::erase(members_, seat.node);
}

Task<std::unique_ptr<io::Stream>> Quorum::connect_to_member() {
  try {
    if (member_) co_return co_await member_->sockets().connect(peer_socket(settings_->node_id));
  } catch (const io::ConnectionError&) {
    // It has no socket, or a dead one's.
  }
  throw Error("its etcd member is not running");
}

}  // namespace twinlog::engine
