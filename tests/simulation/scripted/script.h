#pragma once

#include <gmock/gmock.h>

#include "common/records/batch.h"
#include "mirror/ops/status/flow_status.h"
#include "tests/simulation/world.h"

namespace twinlog::simulation {

using std::chrono::seconds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Task<Offset> produce_batch(client::SiteSettings site, TopicPartition partition, records::Batch batch,
                           std::optional<std::string> transactional_id = {});
Task<> commit_offset(client::SiteSettings site, std::string group, TopicPartition partition, Offset offset,
                     LeaderEpoch epoch = {});
Task<Offset> committed_offset(client::SiteSettings site, std::string group, TopicPartition partition);

// One worker that copies `orders` from A to B, each a standalone engine. The model makes its checks as in a
// seeded run. The delays follow from --gtest_random_seed, and a test must pass with any.
//
// A test runs outside every process, and time passes only within the calls that wait. Those throw if a check
// of the model fails, or if the wait is in vain.
class Script : public testing::Test {
 protected:
  using Samples = std::vector<double>;

  Script();
  // Prints the trace of a test that has failed.
  void TearDown() override;

  // Starts the sites, and creates the topics. Change `scenario` before this.
  void start_sites();
  // It publishes its verdict, as a worker that serves metrics does.
  void start_worker();
  // Starts everything, and waits until ten records are copied and `status` has no risk.
  void start_copying();

  // No write to a state topic arrives that is sent before the result is dropped.
  [[nodiscard]] std::shared_ptr<void> hold_back_progress();
  // The same for the end of a transaction whose id has this text.
  [[nodiscard]] std::shared_ptr<void> hold_back_commits(std::string text);
  // Kills the site's broker, and waits until it is back on the backup.
  void restore(const std::string& site, Broker::Backup backup);
  // The site loses the tail of one file, and keeps all others.
  void cut(const std::string& site, const std::string& path, std::int64_t size);
  void cut_on_target(const std::string& path, std::int64_t size) { cut("B", path, size); }
  // Each is about the first segment of the copy of `orders`.
  [[nodiscard]] std::string first_segment_of_copy() const { return first_segment(copy_of(orders).partition); }
  [[nodiscard]] std::int64_t size_of_copy() { return broker("B").size_of(first_segment_of_copy()); }
  void cut_copy_to(std::int64_t size) { cut_on_target(first_segment_of_copy(), size); }

  void run(Task<> task);
  template <class T>
  T run(Task<T> task) {
    std::optional<T> result;
    run(io::store_result(std::move(task), result));
    return std::move(result).value();
  }
  void wait(Duration time);
  // Returns how long it took.
  Duration wait_until(std::string_view what, const std::function<bool()>& condition,
                      Duration limit = seconds{60});
  Duration wait_for_log(const std::vector<std::string>& words);
  void wait_for_copies();
  // The same where the two logs may differ: of the records that the first link's source still has.
  void wait_for_missing_copies();

  // Of records that the model then knows, with timestamps that are `age` old.
  records::Batch make_batch(const LogName& log, int count, Duration age = {},
                            const records::BatchHeader& header = {});
  void append(const LogName& log, int count, Duration age = {});
  // No value makes a tombstone.
  RecordId write(const LogName& log, const std::string& key, const std::optional<std::string>& value);
  // Writes the key until the cleaner has removed the record. Only new segments make it run.
  void have_cleaned(const LogName& log, RecordId id, const std::string& key);
  // The ids of the records that a read_committed consumer has been able to read, in order.
  [[nodiscard]] std::vector<RecordId> ids(const LogName& log);
  mirror::FlowStatus status();  // Of the flow out of A.
  [[nodiscard]] bool has_logged(const std::vector<std::string>& words);
  // The values of the series that have this label, as the worker or the gateway would serve them.
  [[nodiscard]] static Samples metric(const mirror::StatusRegistry& statuses, const std::string& name,
                                      const std::string& label = {});
  [[nodiscard]] Samples metric(const std::string& name, const std::string& label = {});

  World& world() { return *world_; }
  WorkerHost& worker() { return world_->workers.front(); }
  Broker& broker(const std::string& site) { return world_->site(site).brokers.front(); }
  [[nodiscard]] LogName copy_of(const LogName& log) const;

  Scenario scenario;
  const LogName orders{"A", {"orders", 0}};
  // A message that is delayed by this, and all that follows on its connection, arrives after the test.
  static constexpr Duration for_ever{std::chrono::hours{24}};

 private:
  Scheduler scheduler_{static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed)), false};
  std::optional<World> world_;
};

}  // namespace twinlog::simulation
