#pragma once

#include <list>
#include <map>

#include "common/base/retry.h"
#include "common/io/scope.h"
#include "mirror/pipeline/batch_link.h"
#include "mirror/pipeline/fetch_pace.h"
#include "mirror/pipeline/fetch_plan.h"
#include "mirror/pipeline/pipeline_context.h"

namespace twinlog::mirror {

// Reads backlogs from one distant broker over many connections, since each carries only a socket's buffer in
// a round trip. A link comes from its fetcher, and goes back when it has caught up. It also goes back after
// anything unusual, which the fetcher then meets and handles.
class ReadAhead {
 public:
  // Among the flow's brokers, which get equal parts of the connections and the memory.
  struct Shared {
    PipelineContext* context = nullptr;
    BatchLinkOwner* owner = nullptr;
    const FetchTuning* tuning = nullptr;
    // Responses wait for the slowest before them, so this bounds the rate: 64 MB give about 100 MB/s at 100
    // ms.
    std::size_t most_bytes = 2 * context->budget.limit();
    std::size_t active = 0;
    std::size_t connections = 0;
  };

  ReadAhead(Shared& shared, Duration round_trip);

  // Takes the link over if enough is left to read. `sample` is what its fetcher has just read from `broker`.
  void offer(const BatchLinkPointer& link, const FetchedExtent& sample, const client::Connection& broker);
  void remove(const BatchLink& link);
  // A link may have room again.
  void wake() { changed_.notify(); }

 private:
  using ConnectionPointer = std::shared_ptr<client::Connection>;

  struct Reading {
    BatchLinkPointer link;
    FetchPlan plan;
    bool has_ended = false;
    bool is_delivering = false;
  };
  using ReadingPointer = std::shared_ptr<Reading>;

  Task<> run();
  void send_fetches();
  bool send_next(const ReadingPointer& reading);
  void match_connections(std::size_t wanted);
  Task<> open_connection();
  Task<> fetch(ReadingPointer reading, FetchPlan::Fetch wanted, ConnectionPointer connection);
  Task<FetchPlan::Response> call(const BatchLink& link, FetchPlan::Fetch wanted,
                                 ConnectionPointer connection);
  MemoryBudget::Share hold(std::size_t bytes);
  Task<> admit(std::shared_ptr<MemoryBudget::Share> share, std::size_t reserved, std::size_t bytes);
  Task<> deliver(ReadingPointer reading);
  void give_back(Reading& reading);
  void pause();
  [[nodiscard]] std::size_t most_connections() const;
  [[nodiscard]] bool may_open() const;
  [[nodiscard]] std::size_t most_bytes() const { return shared_->most_bytes / shared_->active; }

  Shared* shared_;
  Address address_;
  Duration round_trip_;
  std::shared_ptr<std::size_t> held_bytes_ = std::make_shared<std::size_t>(0);  // By responses, due or come.
  FetchSize size_;
  FetchesInFlight in_flight_;
  std::list<ReadingPointer> readings_;  // In the order of their turns.
  std::map<LinkId, ReadingPointer> by_link_;
  std::vector<ConnectionPointer> idle_;  // The last has the widest TCP window, and is used first.
  std::size_t busy_ = 0;
  std::size_t opening_ = 0;
  Instant last_sent_;
  Retry failures_{Duration{500}};
  Instant paused_until_;
  Instant opens_from_;
  std::size_t ceiling_ = SIZE_MAX;  // On its connections, after the broker has refused one.
  bool is_active_ = false;
  io::Event changed_;
  io::Scope tasks_;
};

}  // namespace twinlog::mirror
