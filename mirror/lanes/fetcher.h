#pragma once

#include <deque>
#include <map>

#include "mirror/lanes/fetch_session.h"
#include "mirror/lanes/lane_context.h"
#include "mirror/lanes/spread.h"
#include "mirror/lanes/turns.h"

namespace twinlog::mirror {

// The consumer keys that shape a fetch. The memory budget may lower the sizes.
struct FetchTuning {
  std::int32_t min_bytes = 1;
  Duration max_wait{500};
  std::size_t max_bytes = std::size_t{8} << 20;
  std::optional<std::int32_t> partition_bytes;  // By default an equal share, and at least 1 MiB.

  static FetchTuning of(const client::SiteSettings& consumer);
};

// Fetches for links that one source broker leads, on a connection of its own.
class Fetcher {
 public:
  struct Shared {
    LaneContext* context = nullptr;
    BatchLinkOwner* owner = nullptr;
    FetchTuning tuning;
    std::size_t busy = 0;  // Fetchers whose last answer held records. They share the budget and the throttle.
  };

  // REQUIRES: `shared` and this outlive the current loop's tasks.
  Fetcher(Shared& shared, BrokerId broker);
  ~Fetcher();
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;

  void add(const BatchLinkPointer& link);
  void remove(const BatchLink& link);
  // Something has changed for one of the links.
  void wake() {
    is_quiet_ = false;
    wanted_.notify();
  }

 private:
  // The only link that the last answer left behind. Its next fetch is likely to bring as many offsets.
  struct Backlog {
    BatchLinkPointer link;
    std::int64_t stride = 0;
    SourceOffset end;
  };
  // One link's part of an answer.
  struct Part {
    BatchLinkPointer link;
    const protocol::FetchResponse::Partition* fetched = nullptr;
    Forwarded forwarded;
  };
  using Ticket = client::Connection::Ticket<protocol::FetchRequest>;

  Task<> run();
  Task<> connect();
  Task<> fetch();
  [[nodiscard]] bool any_has_room() const;
  [[nodiscard]] protocol::FetchRequest empty_request() const;
  void name_in(protocol::FetchRequest& request, const BatchLink& link, SourceOffset from);
  Ticket ask();
  // False if one had to be left out, for lack of room.
  bool name_links(protocol::FetchRequest& request);
  // Where to aim a second fetch, which then travels beside the first. None if that is not worth it.
  [[nodiscard]] std::optional<SourceOffset> guess_ahead() const;
  Task<> receive(Ticket ticket, bool is_guess);
  std::vector<Part> parts_of(const protocol::FetchResponse& response, bool is_guess);
  static Task<> forward_all(std::vector<Part>& parts);
  void take(std::vector<Part>& parts, bool is_guess);
  void set_busy(bool busy);
  void end_all(const LinkStop& stop);

  Shared* shared_;
  BrokerId broker_;
  std::shared_ptr<client::Connection> connection_;
  std::shared_ptr<std::deque<MemoryBudget::Share>> admitted_;  // For the connection's answers not yet taken.
  Turns turns_;
  FetchSession session_;
  // These two hold for all since the last full request.
  std::map<Uuid, std::string> topic_names_;
  protocol::Version highest_version_ = protocol::never;
  std::optional<Backlog> backlog_;
  Instant::duration last_took_{};
  bool is_busy_ = false;
  bool is_quiet_ = false;  // The last request took in every link, and none has changed since.
  io::Event wanted_;
};

// The feed that fetches batches itself.
class Fetchers final : public Feed {
 public:
  Fetchers(LaneContext& context, BatchLinkOwner& owner)
      : shared_{&context, &owner, FetchTuning::of(context.flow->settings.source)} {}

  void add(const BatchLinkPointer& link) override;
  void remove(const BatchLink& link) override;
  void wake(const BatchLink& link) override { fetchers_.of(link.order.id).wake(); }

 private:
  Fetcher::Shared shared_;
  Spread<Fetcher> fetchers_;
};

}  // namespace twinlog::mirror
