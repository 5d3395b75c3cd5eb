#pragma once

#include "common/io/mutex.h"
#include "engine/cluster/controller_client.h"
#include "engine/cluster/etcd_member.h"
#include "engine/cluster/quorum_bootstrap.h"
#include "engine/metadata/node_directories.h"

namespace twinlog::engine {

// Over Unix sockets etcd has no timeouts, so it would never leave a connection that the network has dropped.
// Its streams carry a heartbeat every 1.7 s.
inline constexpr Duration longest_tunnel_silence{3500};

// A controller's own copy of the metadata: a file while it is the only controller, and an etcd member from
// when a second one joins. A standalone node has the file. Make it on the loop, and let it outlive the loop's
// tasks.
class Quorum final : public MetadataStore {
 public:
  // The references must outlive this.
  Quorum(const Settings& settings, NodeFolders& folders, Controllers& controllers, BrokerEpoch run);

  // Returns once it has its file or a member, which it then looks after. A node that another's session keeps
  // out for longer than `session_timeout` is refused. Throws Error or Fatal.
  Task<> start(Duration session_timeout);
  // The node has begun to stop, so the others must not count on it.
  void retreat() { is_stopping_ = true; }
  Task<> stop();

  Task<MetadataTail> read(MetadataPosition known, Duration wait) override;
  Task<bool> append(MetadataPosition known, Bytes entry) override;
  Task<> seed(MetadataPosition position, Bytes snapshot) override;
  [[nodiscard]] bool wants_compaction(MetadataPosition end) const override;
  Task<> compact(MetadataPosition position, Bytes snapshot) override;
  Task<bool> leads() override;

  [[nodiscard]] GreetResponse standing() const;
  [[nodiscard]] bool is_seated() const { return current_ != nullptr; }
  // The rest throw Error.
  Task<std::vector<Seat>> seats();
  // Those that answer now, with an etcd member that runs.
  Task<Replicas> working_members();
  // Gives the node an empty seat in place of any that it had, and returns all who then have one.
  Task<Replicas> admit(BrokerId node);
  Task<> dismiss(Seat seat);
  // The member's side of a tunnel.
  Task<std::unique_ptr<io::Stream>> connect_to_member();

 private:
  [[nodiscard]] MetadataStore& current() const;
  Member& member();
  Task<> greet(BrokerId id, std::vector<GreetResponse>& answers);
  Task<std::vector<GreetResponse>> greet_others();
  Task<Move> next_move(bool patient);
  Task<> take_seat();
  Task<bool> join(const std::vector<GreetResponse>& hosts);
  void start_member();
  void open_forwarders();
  Task<> forward(BrokerId to, std::unique_ptr<io::Stream> local);
  Task<> keep_member();
  Task<> tend_member();
  Task<> revive_member();
  Task<> leave_file();

  const Settings* settings_;
  NodeFolders* folders_;
  Controllers* controllers_;
  BrokerEpoch run_;
  Duration session_timeout_{};
  std::unique_ptr<MetadataStore> file_;
  std::int32_t file_recoveries_ = 0;
  std::optional<Member> member_;
  MetadataStore* current_ = nullptr;
  io::Mutex writing_file_;
  io::Mutex changing_seats_;
  std::set<BrokerId> forwarded_;
  std::map<BrokerId, Instant> next_tunnel_try_;  // For those whose last one failed.
  Replicas members_;                             // As last seen.
  std::pair<std::string, Instant> learner_;      // The latest that was seen, and since when.
  std::optional<Instant> refused_since_;
  std::set<BrokerId> refusing_;  // They run, and may hold the metadata, but would not say.
  bool has_voted_ = false;       // In this run.
  bool is_stopping_ = false;
};

}  // namespace twinlog::engine
