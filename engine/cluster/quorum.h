#pragma once

#include "common/io/mutex.h"
#include "common/io/scope.h"
#include "engine/cluster/controller_client.h"
#include "engine/cluster/etcd_member.h"
#include "engine/cluster/quorum_bootstrap.h"
#include "engine/metadata/node_directories.h"

namespace twinlog::engine {

// Over Unix sockets etcd has no timeouts, so it would never leave a connection that the network has dropped.
// Its streams carry a heartbeat every 1.7 s.
inline constexpr Duration longest_tunnel_silence{3500};

// The metadata log of the controllers. A node uses its own copy if that works, and otherwise asks the other
// controllers in turn. A controller's copy is a file while it is the only one, and an etcd member from when a
// second joins. A standalone node has the file. Make it on the loop, and let it outlive the loop's tasks.
class Quorum final : public MetadataStore {
 public:
  // The references must outlive this.
  Quorum(const Settings& settings, NodeDirectories& directories, ControllerClient& controllers,
         BrokerEpoch broker_epoch);

  // For a node that has_copy(). Returns once it has its file or a member, which it then keeps running. A node
  // that another's session keeps out for longer than `session_timeout` is refused. Throws Error or
  // FatalError.
  Task<> start(Duration session_timeout);
  // The node has begun to stop, so the others must not count on it.
  void begin_stop() { is_stopping_ = true; }
  Task<> stop();

  // Throws FatalError if, before anything was read, most controllers say that the node is of another cluster.
  Task<MetadataTail> read(MetadataOffset known, Duration wait) override;
  Task<bool> append(MetadataOffset known, Bytes entry) override;
  Task<> seed(MetadataOffset offset, Bytes snapshot) override;
  [[nodiscard]] bool wants_compaction() const override;
  Task<> compact(MetadataOffset offset, Bytes snapshot) override;
  Task<bool> leads() override;

  [[nodiscard]] bool has_copy() const {
    return settings_->cluster.is_controller || settings_->cluster.is_standalone();
  }
  // The other controller that is asked next. Unknown if there is none.
  [[nodiscard]] BrokerId next_controller() const;
  [[nodiscard]] QuorumStatusResponse quorum_status() const;
  [[nodiscard]] bool is_in_quorum() const { return current_ != nullptr; }
  // The rest throw Error.
  Task<MetadataTail> read_own_copy(MetadataOffset known, Duration wait);
  Task<bool> append_to_own_copy(MetadataOffset known, Bytes entry);
  Task<std::vector<Voter>> voters();
  // Those that respond now, with an etcd member that runs.
  Task<Replicas> working_members();
  // Adds the node as a learner, replacing any member that it had, and returns all members.
  Task<Replicas> add_voter(BrokerId node);
  Task<> remove_voter(Voter voter);
  // The member's side of a tunnel.
  Task<std::unique_ptr<io::Stream>> connect_to_member();

 private:
  template <class Request>
  Task<typename Request::Response> ask_controller(const Request& request, Duration wait);
  [[nodiscard]] Replicas other_controllers() const;
  [[nodiscard]] MetadataStore& current() const;
  EtcdMember& member();
  Task<> fetch_quorum_status(BrokerId id, std::vector<QuorumStatusResponse>& responses);
  Task<std::vector<QuorumStatusResponse>> fetch_other_statuses();
  Task<BootstrapAction> next_bootstrap_action(bool wait_for_all);
  Task<> enter_quorum();
  Task<bool> join(const std::vector<QuorumStatusResponse>& hosts);
  void start_member();
  void open_forwarders();
  Task<> forward(BrokerId to, std::unique_ptr<io::Stream> local);
  Task<> maintain_member();
  Task<> maintain_running_member();
  Task<> keep_space_free();
  Task<> restart_member();
  Task<> leave_file();

  const Settings* settings_;
  NodeDirectories* directories_;
  ControllerClient* controllers_;
  BrokerEpoch broker_epoch_;
  Duration session_timeout_{};
  std::size_t failed_requests_ = 0;
  std::set<BrokerId> of_other_cluster_;
  std::unique_ptr<MetadataStore> file_;
  std::int32_t file_recoveries_ = 0;
  std::optional<EtcdMember> member_;
  MetadataStore* current_ = nullptr;
  io::Mutex writing_file_;
  io::Mutex changing_voters_;
  std::set<BrokerId> forwarded_;
  std::map<BrokerId, Instant> next_tunnel_try_;  // For those whose last one failed.
  Replicas members_;                             // As last seen.
  std::pair<std::string, Instant> learner_;      // The latest that was seen, and since when.
  std::optional<Instant> refused_since_;
  std::set<BrokerId> refusing_;  // They run and may hold the metadata, but rejected the request.
  bool has_voted_ = false;       // In this run.
  bool is_stopping_ = false;
  io::Scope tasks_;
};

}  // namespace twinlog::engine
