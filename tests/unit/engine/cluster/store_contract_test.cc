// What every MetadataStore promises, asked of the file, of a real etcd and of a real ZooKeeper.

#include <gtest/gtest.h>

#include <fstream>

#include "common/io/loop.h"
#include "common/io/tcp.h"
#include "engine/cluster/etcd_member.h"
#include "engine/cluster/zookeeper.h"
#include "engine/metadata/controller.h"
#include "engine/metadata/metadata.h"

namespace twinlog::engine {
namespace {

using namespace std::chrono_literals;

MetadataOffset at(int number) { return MetadataOffset{number}; }

// Two handles on one store, as two nodes would have.
class StoreContract : public testing::TestWithParam<std::string> {
 protected:
  using Scenario = Task<> (*)(MetadataStore& one, MetadataStore& other);

  StoreContract() {
    std::string name = std::filesystem::temp_directory_path() / "twinlog-store.XXXXXX";
    directory_ = mkdtemp(name.data());
  }
  void TearDown() override {
    loop_.abandon();
    stores_.clear();
    member_.reset();
    zookeeper_.reset();
    std::filesystem::remove_all(directory_);
  }

  void run(Scenario scenario) {
    loop_.spawn(play(scenario));
    loop_.run();
  }

 private:
  void open() {
    if (GetParam() == "file") {
      stores_.push_back(open_file_store(system_disk(), directory_ / "metadata.log"));
    } else if (GetParam() == "etcd") {
      member_.emplace(system_disk(), directory_ / "quorum", BrokerId{1});
      member_->adopt({.members = {BrokerId{1}}});
      member_->start();
      for (int count = 0; count < 2; ++count) stores_.push_back(member_->etcd().open_store());
    } else {
      const std::uint16_t port = io::Listener{loop_, {"127.0.0.1", 0}}.port();
      std::ofstream{directory_ / "zoo.cfg"}
          << fmt::format("dataDir={}\nclientPortAddress=127.0.0.1\nclientPort={}\nadmin.enableServer=false\n",
                         directory_.string(), port);
      const std::vector<std::string> command{"/usr/bin/java",
                                             "-XX:TieredStopAtLevel=1",
                                             "-XX:-UsePerfData",
                                             "-cp",
                                             "/usr/share/java/zookeeper.jar",
                                             "org.apache.zookeeper.server.ZooKeeperServerMain",
                                             directory_ / "zoo.cfg"};
      zookeeper_.emplace(command, directory_ / "log", directory_ / "log", directory_);
      const ClusterSettings cluster{.zookeeper = fmt::format("127.0.0.1:{}", port), .zookeeper_root = "/a/b"};
      for (int count = 0; count < 2; ++count) stores_.push_back(open_zookeeper_store(cluster, 12s));
    }
  }

  static Task<> wait_until_served(MetadataStore& store) {
    for (const Instant deadline = steady_now() + 60s;;) {
      try {
        co_await store.read(at(0), {});
        co_return;
      } catch (const Error&) {
        if (steady_now() > deadline) throw;
      }
      co_await io::sleep_for(20ms);
    }
  }

  Task<> play(Scenario scenario) {
    open();
    for (const auto& store : stores_) co_await wait_until_served(*store);
    co_await scenario(*stores_.front(), *stores_.back());
    loop_.stop();
  }

  io::Loop loop_;
  Path directory_;
  std::optional<EtcdMember> member_;
  std::optional<io::Child> zookeeper_;
  std::vector<std::unique_ptr<MetadataStore>> stores_;
};

// "[snapshot] entry entry @end".
Task<> expect_tail(MetadataStore& store, int known, std::string expected, Duration wait = {}) {
  const MetadataTail tail = co_await store.read(at(known), wait);
  std::string text = tail.snapshot ? fmt::format("[{}] ", tail.snapshot->view()) : "";
  for (const Bytes& entry : tail.entries) text += fmt::format("{} ", entry.view());
  EXPECT_EQ(text + fmt::format("@{}", tail.end.value), expected) << "after " << known;
}

Task<> expect_append(MetadataStore& store, int known, std::string entry, bool expected) {
  const bool stored = co_await store.append(at(known), Bytes{entry});
  EXPECT_EQ(stored, expected) << entry.substr(0, 20);
}

Task<> order_and_conditions(MetadataStore& one, MetadataStore& other) {
  co_await expect_tail(one, 0, "@0");
  co_await expect_append(one, 0, "early", false);
  co_await one.seed(at(5), Bytes{"first"});
  co_await other.seed(at(1), Bytes{"second"});
  co_await expect_append(other, 5, "a", true);
  co_await expect_append(one, 5, "stale", false);
  co_await expect_append(one, 7, "ahead", false);
  co_await expect_append(one, 6, "b", true);
  co_await expect_tail(other, 0, "[first] a b @7");
  co_await expect_tail(other, 5, "a b @7");
  co_await expect_tail(other, 7, "@7");

  co_await one.compact(at(6), Bytes{"first+a"});
  co_await other.compact(at(5), Bytes{"late"});
  co_await expect_tail(other, 5, "[first+a] b @7");
  co_await expect_tail(other, 6, "b @7");
  co_await one.compact(at(7), Bytes{"all"});
  co_await expect_append(other, 5, "into the gap", false);
  co_await expect_append(other, 7, "c", true);
  co_await expect_tail(one, 0, "[all] c @8");
}

Task<> following_and_leading(MetadataStore& one, MetadataStore& other) {
  co_await one.seed(at(1), Bytes{"first"});
  co_await expect_tail(other, 0, "[first] @1");
  co_await expect_tail(other, 1, "@1", 10ms);
  std::vector<Task<>> both;
  both.push_back(expect_tail(other, 1, "news @2", 24h));
  both.push_back([](MetadataStore& store) -> Task<> {
    co_await io::sleep_for(300ms);
    co_await expect_append(store, 1, "news", true);
  }(one));
  co_await io::all_of(std::move(both));
  const bool leads = co_await one.leads();
  EXPECT_TRUE(leads);
}

Task<> take_ids(Metadata& metadata, std::set<ProducerId>& ids) {
  for (int count = 0; count < 10 * producer_id_block; ++count)
    ids.insert(co_await metadata.next_producer_id());
}

Task<> racing_nodes(MetadataStore& one, MetadataStore& other) {
  const Bytes created{encode_records(bootstrap_records({}, {}))};
  co_await one.seed(at(1), created);
  Metadata first{Settings{.node_id = BrokerId{1}}, one};
  Metadata second{Settings{.node_id = BrokerId{2}}, other};
  std::set<ProducerId> ids;
  std::vector<Task<>> both;
  both.push_back(take_ids(first, ids));
  both.push_back(take_ids(second, ids));
  co_await io::all_of(std::move(both));
  EXPECT_EQ(std::ssize(ids), 20 * producer_id_block);
}

TEST_P(StoreContract, EntriesAreStoredOnlyAtTheEndAndSurviveCompaction) { run(order_and_conditions); }
TEST_P(StoreContract, AWaitingReaderHearsOfANewEntry) { run(following_and_leading); }
TEST_P(StoreContract, RacingNodesNeverGetTheSameProducerId) { run(racing_nodes); }

INSTANTIATE_TEST_SUITE_P(Stores, StoreContract, testing::Values("file", "etcd", "zookeeper"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace twinlog::engine
