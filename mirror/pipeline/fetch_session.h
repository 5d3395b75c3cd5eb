#pragma once

#include "mirror/pipeline/batch_link.h"

namespace twinlog::mirror {

// Asks for a link's source partition, after those that the request has.
void add_partition(protocol::FetchRequest& request, const LinkAssignment& link, SourceOffset from,
                   std::int32_t max_bytes);

// What a broker remembers of a connection's fetches (KIP-227), so that each names only the links that have
// moved, and its response only those with news. Does no I/O.
class FetchSession {
 public:
  // Below this, naming all costs little, and keeps the order in our hands.
  static constexpr std::size_t least_links = 100;

  // Begins a request. If no session is wanted, or the broker grants none, every request is a full one.
  void begin(protocol::FetchRequest& request, bool is_wanted);
  [[nodiscard]] bool is_full() const { return epoch_ <= 0; }
  // One of these two for every link. The first returns whether the request must name it.
  bool include(BatchLink& link) const;
  void leave_out(BatchLink& link, protocol::FetchRequest& request) const;
  // False if the broker has lost the session, and so has returned nothing.
  bool take_response(const protocol::FetchResponse& response);
  // Makes the next request a full one. Call it when a link comes or goes, or a response is lost.
  void start_over() { is_outdated_ = true; }

 private:
  static constexpr std::int32_t no_session = -1;

  std::int32_t id_ = 0;
  std::int32_t epoch_ = 0;
  bool is_outdated_ = false;
};

}  // namespace twinlog::mirror
