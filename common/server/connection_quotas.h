#pragma once

#include <functional>
#include <list>
#include <map>
#include <string>

#include "common/server/settings.h"

namespace twinlog::server {

// Enforces a server's connection limits. A connection past a limit is closed, never queued.
// Does no I/O and reads no clock.
class ConnectionQuotas {
 public:
  // One connection's place, for as long as this lives.
  class Entry {
   public:
    // `close` is called at most once, and must not destroy any entry.
    Entry(ConnectionQuotas& quotas, std::string host, std::function<void(std::string_view reason)> close);
    ~Entry();
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    // The connection is closed at that time, unless another is set first.
    void set_deadline(Instant deadline, std::string_view reason);
    void clear_deadline() { deadline_ = Instant::max(); }
    // Counts bytes of a request that is not complete yet. Memory is taken only as they arrive, so a client
    // that announces a large request and falls silent costs nothing.
    void add_partial(std::size_t bytes);
    void clear_partial();

   private:
    friend class ConnectionQuotas;
    void close(std::string_view reason);

    ConnectionQuotas* quotas_;
    std::string host_;
    std::function<void(std::string_view)> close_;
    std::list<Entry*>::iterator place_;
    Instant deadline_ = Instant::max();
    std::string_view deadline_reason_;
    std::int64_t partial_bytes_ = 0;
  };

  // The config must outlive this, and this its entries.
  explicit ConnectionQuotas(const ConnectionLimits& config) : config_(&config) {}

  // The key of the limit that one more connection from this host would pass. Empty if there is room.
  [[nodiscard]] std::string_view limit_reached(const std::string& host) const;
  void close_overdue(Instant now);
  [[nodiscard]] const ConnectionLimits& limits() const { return *config_; }
  [[nodiscard]] std::int64_t size() const { return std::ssize(entries_); }

 private:
  void shed_partial_requests();

  const ConnectionLimits* config_;
  std::list<Entry*> entries_;  // Those with a partial request are in the order in which these began.
  std::map<std::string, std::int32_t> per_host_;
  std::int64_t partial_bytes_ = 0;
};

}  // namespace twinlog::server
