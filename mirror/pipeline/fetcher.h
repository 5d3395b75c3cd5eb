#pragma once

#include <map>

#include "common/io/scope.h"
#include "mirror/pipeline/connection_pool.h"
#include "mirror/pipeline/fetch_order.h"
#include "mirror/pipeline/fetch_pace.h"
#include "mirror/pipeline/fetch_plan.h"
#include "mirror/pipeline/fetch_session.h"
#include "mirror/pipeline/fetched_parts.h"
#include "mirror/pipeline/pipeline_context.h"

namespace twinlog::mirror {

// Decides where a link is read. Each call may take the link from its fetcher.
class ReadRouter {
 public:
  virtual ~ReadRouter() = default;

  // The leader has named a preferred read replica (KIP-392).
  virtual void read_from_replica(const BatchLinkPointer& link, BrokerId replica) = 0;
  // The link is behind, on a distant broker. `sample` is what it has just read from there.
  virtual void offer_to_read_ahead(const BatchLinkPointer& link, const FetchedExtent& sample, BrokerId broker,
                                   const client::Connection& connection) = 0;
  // The replica has failed the link.
  virtual void read_from_leader(const BatchLinkPointer& link, std::string_view reason) = 0;
};

// Fetches for links that are read from one source broker, on a connection of its own.
class Fetcher {
 public:
  struct Shared {
    PipelineContext* context = nullptr;
    BatchLinkOwner* owner = nullptr;
    ReadRouter* router = nullptr;
    FetchTuning tuning;
    std::size_t busy =
        0;  // Fetchers whose last response held records. They share the budget and the throttle.
  };

  Fetcher(Shared& shared, BrokerId broker, std::string rack);

  void start() { tasks_.spawn(run()); }

  void add(const BatchLinkPointer& link);
  void remove(BatchLink& link);
  void wake(const BatchLinkPointer& link) {
    note_change(link);
    wanted_.notify();
  }
  // Something may have changed for any of the links.
  void wake() {
    is_quiet_ = false;
    wanted_.notify();
  }

 private:
  // A response's share of the budget, which it gets before it is read.
  struct Admission {
    std::size_t bytes = 0;
    MemoryBudget::Share share;
  };
  struct Ticket {
    client::Connection::Ticket<protocol::ConsumerFetchRequest> call;
    std::shared_ptr<Admission> admission;
    std::size_t max_bytes = 0;
    Instant sent = steady_now();
  };

  Task<> run();
  [[nodiscard]] bool is_to_read(const BatchLink& link) const {
    return !link.is_read_ahead && shared_->owner->has_room(link);
  }
  [[nodiscard]] bool any_is_to_read() const;
  [[nodiscard]] bool is_distant() const { return connection_->round_trip() >= distant_round_trip; }
  [[nodiscard]] bool holds(const BatchLinkPointer& link) const { return link->fetcher == this; }
  [[nodiscard]] protocol::ConsumerFetchRequest empty_request() const;
  void name_in(protocol::FetchRequest& request, const BatchLink& link);
  void measure_round_trip();
  Ticket ask();
  Ticket send(const protocol::ConsumerFetchRequest& request);
  static Task<> admit(MemoryBudget& budget, MemoryBudget::AccountPointer account,
                      std::shared_ptr<Admission> admission, std::size_t bytes);
  // False if one had to be left out, for lack of room.
  bool name_links(protocol::FetchRequest& request);
  void note_change(const BatchLinkPointer& link) {
    if (!std::exchange(link->has_changed, true)) changed_.push_back(link);
  }
  // Looks at the changed links alone. False, with none named, if one of them is not simply to be read on.
  bool name_changed_links(protocol::FetchRequest& request);
  Task<> receive(Ticket ticket);
  struct Received {
    std::vector<FetchedPart> parts;
    bool lacks_records = false;  // Of a link whose log holds more.
  };
  Received sort_out(const protocol::FetchResponse& response);
  // Attends to the links that got no records although their logs hold more. Returns whether there are any.
  bool find_withheld(const std::vector<FetchedPart>& parts);
  void take(std::vector<FetchedPart>& parts, std::size_t response_bytes);
  void offer_backlogs(const std::vector<FetchedPart>& parts);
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
  FetchSize distant_size_;
  Instant connected_;
  Instant reconnected_at_;
  Instant next_measurement_;
  Instant next_fetch_;
  std::size_t most_bytes_;  // Lowered while responses hold more than may be encoded at once.
  Duration slow_read_wait_{0};
  bool may_be_behind_ = false;  // Some link's log was known to hold more after the last response.
  bool was_in_vain_ = false;
  bool is_busy_ = false;
  bool is_quiet_ = false;  // The last request took in every link, and only `changed_` have changed since.
  std::vector<BatchLinkPointer> changed_;
  io::Event wanted_;
  io::Scope tasks_;
};

}  // namespace twinlog::mirror
