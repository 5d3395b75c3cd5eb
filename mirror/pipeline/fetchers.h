#pragma once

#include "mirror/pipeline/connection_pool.h"
#include "mirror/pipeline/fetcher.h"
#include "mirror/pipeline/read_ahead.h"

namespace twinlog::mirror {

// Reads the source for the pipeline's links: each from its leader, or from the replica that the leader
// prefers.
//
// A link goes back to its leader when the replica fails or falls behind, and names no rack there for a while,
// since the leader would only send it back. It also asks the leader again when its lease on the replica ends.
class Fetchers final : ReadRouter {
 public:
  Fetchers(PipelineContext& context, BatchLinkOwner& owner);

  // Runs for as long as the pipeline does.
  Task<> watch_diversions();
  void add(const BatchLinkPointer& link);
  void remove(BatchLink& link);
  // The link may have room again.
  void wake(const BatchLinkPointer& link);
  void wake_all();

 private:
  // A link that is not read from its leader with the flow's rack.
  struct Diversion {
    BatchLinkPointer link;
    BrokerId broker;
    Instant until;
    SourceOffset leader_end;  // At the last check of a replica.
  };

  void read_from_replica(const BatchLinkPointer& link, BrokerId replica) override;
  void read_from_leader(const BatchLinkPointer& link, std::string_view reason) override;
  void offer_to_read_ahead(const BatchLinkPointer& link, const FetchedExtent& sample, BrokerId broker,
                           const client::Connection& connection) override;
  void divert(const BatchLinkPointer& link, BrokerId broker, Duration time);
  // REQUIRES: the link is read ahead.
  ReadAhead& read_ahead_of(const BatchLink& link);
  Task<> check_replicas();

  Fetcher::Shared shared_;
  ReadAhead::Shared read_ahead_shared_;
  std::map<BrokerId, ReadAhead> read_ahead_;
  ConnectionPool<Fetcher> direct_;
  ConnectionPool<Fetcher> diverted_;
  std::map<LinkId, Diversion> diversions_;
  io::Event has_diversions_;
};

}  // namespace twinlog::mirror
