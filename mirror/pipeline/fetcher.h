#pragma once

#include <map>

#include "common/io/scope.h"
#include "mirror/pipeline/fetch_order.h"
#include "mirror/pipeline/fetch_session.h"
#include "mirror/pipeline/fetched_parts.h"
#include "mirror/pipeline/pipeline_context.h"

namespace twinlog::mirror {

// Decides which broker a link is read from. Each call may take the link from its fetcher.
class ReplicaChooser {
 public:
  virtual ~ReplicaChooser() = default;

  // The leader has named a preferred read replica (KIP-392).
  virtual void read_from_replica(const BatchLinkPointer& link, BrokerId replica) = 0;
  // The replica has failed the link.
  virtual void read_from_leader(const BatchLinkPointer& link, std::string_view reason) = 0;
};

// Fetches for links that are read from one source broker, on a connection of its own.
class Fetcher {
 public:
  struct Shared {
    PipelineContext* context = nullptr;
    BatchLinkOwner* owner = nullptr;
    ReplicaChooser* chooser = nullptr;
    FetchTuning tuning;
    std::size_t busy =
        0;  // Fetchers whose last response held records. They share the budget and the throttle.
  };

  Fetcher(Shared& shared, BrokerId broker, std::string rack);

  void start() { tasks_.spawn(run()); }

  void add(const BatchLinkPointer& link);
  void remove(const BatchLink& link);
  // Something has changed for one of the links.
  void wake() {
    is_quiet_ = false;
    wanted_.notify();
  }

 private:
  // The only link that the last response left behind. Its next fetch is likely to bring as many offsets.
  struct Backlog {
    BatchLinkPointer link;
    std::int64_t stride = 0;
    SourceOffset end;
  };
  // A response's share of the budget, which it gets before it is read.
  struct Admission {
    std::size_t bytes = 0;
    MemoryBudget::Share share;
  };
  struct Ticket {
    client::Connection::Ticket<protocol::ConsumerFetchRequest> call;
    std::shared_ptr<Admission> admission;
    std::size_t max_bytes = 0;
  };

  Task<> run();
  Task<> fetch();
  [[nodiscard]] bool any_has_room() const;
  [[nodiscard]] bool holds(const BatchLinkPointer& link) const {
    return fetch_order_.find(link->assignment.source) == link;
  }
  [[nodiscard]] protocol::ConsumerFetchRequest empty_request() const;
  void name_in(protocol::FetchRequest& request, const BatchLink& link, SourceOffset from);
  Ticket ask();
  Ticket send(const protocol::ConsumerFetchRequest& request);
  static Task<> admit(MemoryBudget& budget, MemoryBudget::AccountPointer account,
                      std::shared_ptr<Admission> admission, std::size_t bytes);
  // False if one had to be left out, for lack of room.
  bool name_links(protocol::FetchRequest& request);
  // Where to aim a second fetch, which then travels beside the first. None if that is not worth it.
  [[nodiscard]] std::optional<SourceOffset> guess_ahead() const;
  Task<> receive(Ticket ticket, bool is_guess);
  std::vector<FetchedPart> parts_of(const protocol::FetchResponse& response, bool is_guess);
  // Attends to the links that got no records although their logs hold more.
  void find_withheld(const std::vector<FetchedPart>& parts);
  void take(std::vector<FetchedPart>& parts, std::size_t response_bytes, bool is_guess);
  void set_busy(bool busy);
  // Ends the link, unless this broker is only one of its replicas.
  void give_up(const BatchLinkPointer& link, const LinkStop& stop);

  Shared* shared_;
  BrokerId broker_;
  std::string rack_;
  std::shared_ptr<client::Connection> connection_;
  MemoryBudget::AccountPointer memory_;
  FetchOrder fetch_order_;
  FetchSession session_;
  // These two hold for all since the last full request.
  std::map<Uuid, std::string> topic_names_;
  protocol::Version highest_version_ = protocol::never;
  std::optional<Backlog> backlog_;
  Instant::duration last_took_{};
  std::size_t most_bytes_;  // Lowered while responses hold more than may be encoded at once.
  Duration slow_read_wait_{0};
  bool may_be_behind_ = false;  // Some link's log is known to hold more.
  bool was_in_vain_ = false;
  bool is_busy_ = false;
  bool is_quiet_ = false;  // The last request took in every link, and none has changed since.
  io::Event wanted_;
  io::Scope tasks_;
};

}  // namespace twinlog::mirror
