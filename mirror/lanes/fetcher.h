#pragma once

#include <list>
#include <map>

#include "common/client/cluster.h"
#include "mirror/lanes/batch_link.h"
#include "mirror/lanes/memory_budget.h"

namespace twinlog::mirror {

// The consumer keys that shape a fetch. The memory budget may lower the sizes.
struct FetchTuning {
  std::int32_t min_bytes = 1;
  Duration max_wait{500};
  std::size_t max_bytes = std::size_t{8} << 20;
  std::optional<std::int32_t> partition_bytes;  // By default an equal share, and at least 1 MiB.

  static FetchTuning of(const client::SiteSettings& consumer);
};

// Fetches for all links that one source broker leads, one request at a time on a connection of its own.
class Fetcher {
 public:
  struct Shared {
    client::Cluster* source = nullptr;
    BatchLinkOwner* owner = nullptr;
    MemoryBudget* budget = nullptr;
    protocol::IsolationLevel isolation{};
    FetchTuning tuning;
    std::size_t fetch_bytes =
        0;  // Falls as brokers are added, so that idle polls cannot hold the whole budget.
  };

  // REQUIRES: `shared` and this outlive the current loop's tasks.
  Fetcher(const Shared& shared, BrokerId broker);
  ~Fetcher();
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;

  void add(const BatchLinkPointer& link);
  void remove(const BatchLink& link);
  // Call when a link's window has shrunk.
  void wake() { wanted_.notify(); }

 private:
  Task<> run();
  Task<> fetch();
  [[nodiscard]] bool has_room(const BatchLink& link) const;
  protocol::FetchRequest make_request(client::CallOptions& options);
  void take(const protocol::FetchResponse& response);
  void end_all(const LinkStop& stop);

  const Shared* shared_;
  BrokerId broker_;
  std::shared_ptr<client::Connection> connection_;
  // A broker fills a response in the order asked, so a link that was served goes to the back.
  std::list<BatchLinkPointer> turns_;
  std::map<TopicPartition, std::list<BatchLinkPointer>::iterator> by_name_;
  std::map<Uuid, std::string> topic_names_;  // Of the request under way.
  io::Event wanted_;
};

}  // namespace twinlog::mirror
