// A link that stands still is reported as stalled, whatever the cause.

#include "common/client/topics.h"
#include "common/protocol/messages/produce.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

Task<> refuse_every_batch(client::SiteSettings site, std::string topic) {
  client::Cluster cluster{std::move(site)};
  const client::ConfigChanges changes{{"max.message.bytes", "1"}};
  co_await client::alter_configs(cluster, topic, changes);
}

class Stalls : public Script {
 protected:
  // No timeout ends the fault before it is reported.
  void SetUp() override {
    scenario.keys = {{"B.producer.request.timeout.ms", "120000"}, {"B.session.timeout.ms", "120000"}};
    start_copying();
  }

  void expect_stall_in_status(const std::string& reason) {
    const auto has_reason = [&](const mirror::Risk& risk) {
      return risk.kind == "stalled" && risk.detail.find(reason) != std::string::npos;
    };
    const Duration took =
        wait_until("a stall", [&] { return std::ranges::any_of(status().risks, has_reason); });
    EXPECT_NEAR(static_cast<double>(took.count()), 30'000, 5000);
    const mirror::FlowStatus stalled = status();
    EXPECT_EQ(stalled.links.at(0).state, mirror::LinkState::stalled);
    EXPECT_EQ(stalled.verdict(), mirror::FlowVerdict::at_risk);
  }

  void expect_stall_in_worker(const std::string& cause) {
    wait(seconds{5});
    EXPECT_TRUE(has_logged({"warning", "orders-0 is stalled", cause}));
    EXPECT_THAT(metric("twinlog_link_state", R"(topic="orders",partition="0",state="stalled")"),
                ElementsAre(1));
  }
};

TEST_F(Stalls, WhenTheTargetDoesNotAcknowledgeWrites) {
  const auto tap = world().network.add_tap([](Message& message) {
    if (!message.is_request || !message.is<protocol::ProduceRequest>()) return;
    for (const auto& topic : protocol::decode_request<protocol::ProduceRequest>(message.frame).topic_data) {
      if (topic.name == "A.orders") message.delay = for_ever;
    }
  });
  append(orders, 5);
  expect_stall_in_status("does not acknowledge");
  expect_stall_in_worker("does not acknowledge");
}

TEST_F(Stalls, WhenTheStateTopicRefusesTheProgress) {
  run(refuse_every_batch(world().client_settings("B"), "mm2-twinlog.A.internal"));
  append(orders, 5);
  expect_stall_in_status("stored no progress");
  expect_stall_in_worker("MESSAGE_TOO_LARGE");
}

TEST_F(Stalls, WhenTheWorkerIsFrozen) {
  worker().host.is_frozen = true;
  append(orders, 5);
  expect_stall_in_status("stored no progress");

  worker().host.is_frozen = false;
  wait_for_copies();
  wait_until("the stall to end", [&] { return status().risks.empty(); });
}

TEST_F(Stalls, AWorkerThatHasNeverReachedTheSourceDoesNotReportThatThereIsNoLag) {
  run(worker().stop());
  append(orders, 5);
  broker("A").kill();
  const Timestamp unreachable_since = wall_now();
  start_worker();
  wait(seconds{40});
  EXPECT_LT(status().lag_seen(), unreachable_since);

  worker().host.is_frozen = true;
  broker("A").start();
  wait(seconds{1});
  EXPECT_EQ(status().verdict(), mirror::FlowVerdict::at_risk);
}

using AbortedCopies = Script;

TEST_F(AbortedCopies, DoNotMakeOldLagLookNew) {
  scenario.is_exactly_once = true;
  start_copying();
  const auto tap = hold_back_commits("");
  append(orders, 5, seconds{60});
  wait(seconds{7});
  EXPECT_EQ(std::ranges::count(status().risks, "lag", &mirror::Risk::kind), 1);
}

}  // namespace
}  // namespace twinlog::simulation
