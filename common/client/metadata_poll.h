#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "common/client/metadata_views.h"
#include "common/client/timeout_watch.h"
#include "common/io/scope.h"

namespace twinlog::client {

// Sends a Metadata request to one broker and to a few others, and merges their responses, so that a fenced
// broker's is not believed. The others are of different racks, and take turns.
//
// Once one has responded, the rest have two seconds. One that takes longer is not waited for again until it
// has responded. Of a large request, the response is fetched from two brokers; the others give their list of
// brokers, and the rest only if that has changed. While there is only one full response, those that failed
// are asked again, twice at most.
class MetadataPoll {
 public:
  MetadataPoll(const SiteSettings& site, TimeoutWatch& watch);

  struct Result {
    protocol::MetadataResponse response;
    // Set if another broker is newer than the first, or the first did not respond.
    std::shared_ptr<Connection> better;
    // The response lists several brokers, and only one of them has responded. That one may be fenced.
    bool is_unconfirmed = false;
  };

  // Throws the failure of `first` if no broker responds.
  Task<Result> ask(std::shared_ptr<Connection> first, protocol::MetadataRequest request);

 private:
  struct Peer;
  struct Round;

  void ask_others(const std::shared_ptr<Round>& round, const std::vector<Address>& candidates);

  // These two may outlast ask().
  static Task<> ask_first(std::shared_ptr<Round> round, std::shared_ptr<Connection> first);
  static Task<> ask_peer(std::shared_ptr<Round> round, std::shared_ptr<Peer> peer, bool in_full);

  const SiteSettings* site_;
  TimeoutWatch* watch_;
  std::vector<Address> brokers_;  // As of the last result.
  std::map<Address, std::shared_ptr<Peer>> peers_;
  std::size_t turn_;
  Instant turn_began_ = steady_now();
  io::Scope tasks_;
};

}  // namespace twinlog::client
