#pragma once

// A sandbox's applications. They reach the sites directly or through a gateway, past the line.

#include <functional>
#include <list>

#include "common/client/groups.h"
#include "common/io/event.h"
#include "common/io/scope.h"
#include "mirror/ops/drill/accounts.h"
#include "mirror/ops/drill/plan.h"

namespace twinlog::mirror {

// Reads the load's records from those of its topics that exist.
class LoadReader {
 public:
  using Visit = std::function<void(const std::string& topic, Accounts::RecordId)>;

  // With a group, it starts from that group's committed offsets and commits after each fetch.
  LoadReader(client::SiteSettings site, std::vector<std::string> topics, std::string group, Visit visit);

  // Reads up to the present ends. Throws Error while the site is away.
  Task<> poll();

 private:
  client::Cluster site_;
  std::vector<std::string> topics_;
  std::string group_;
  Visit visit_;
  std::optional<client::CommittedOffsets> committed_offsets_;
  bool has_uncommitted_ = false;
};

// One producer and the plan's groups, on one site.
class Applications {
 public:
  // `read` is every name that the load's topics have on that site.
  Applications(const LoadPlan& plan, const client::SiteSettings& site, const std::vector<std::string>& read,
               Accounts& accounts);

  void start();
  // When a write had been acknowledged and every group had read a record.
  [[nodiscard]] std::optional<Instant> working_since() const { return working_since_; }
  // Has working_since() wait for all of that to happen again.
  void watch_again();
  // The longest that the producer or a group has gone without a record since the last call.
  Duration take_longest_pause() { return std::exchange(longest_pause_, {}); }
  void stop_writing() { writes_ = false; }
  // Returns once nothing is under way.
  Task<> stop();

 private:
  Task<> repeat(std::function<Task<>()> step);
  Task<> write();
  void note_sign_of_life(const std::string& of);

  const LoadPlan* plan_;
  Accounts* accounts_;
  client::Cluster site_;
  std::list<LoadReader> readers_;
  bool has_topics_ = false;
  bool writes_ = true;
  Instant written_until_ = steady_now();
  std::size_t turn_ = 0;
  std::set<std::string> alive_;
  std::map<std::string, Instant> last_alive_;
  Duration longest_pause_{};
  std::optional<Instant> working_since_;
  bool is_stopping_ = false;

  io::Scope tasks_;
};

}  // namespace twinlog::mirror
