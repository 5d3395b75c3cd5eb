// A source whose fetch responses have no records and no error, as when it throttles or when a read from
// tiered storage is late.

#include "common/protocol/messages/fetch.h"
#include "tests/simulation/commands.h"
#include "tests/simulation/scripted/script.h"
#include "tests/simulation/switch_commands.h"

namespace twinlog::simulation {
namespace {

Task<Uuid> read_topic_id(client::SiteSettings site, std::string topic) {
  client::Cluster cluster{std::move(site)};
  const client::TopicLayout layout = co_await cluster.describe_topic(topic);
  co_return layout.id;
}

class EmptyFetches : public Script {
 protected:
  static constexpr int all = std::numeric_limits<int>::max();

  // Of that many of the responses that have records of `orders`.
  void withhold_records(int times) {
    orders_id_ = run(read_topic_id(world().client_settings("A"), "orders"));
    left_to_empty = times;
    tap_ = world().network.add_tap([this](Message& message) { empty(message); });
  }

  mirror::VerifyReport verify() { return run(run_verify(world(), seconds{5})).value(); }

  void switch_sites(mirror::Operation operation, bool force) {
    const SwitchCommand command{operation, {.force = force}};
    run(carry_out(world(), command));
  }

  int left_to_empty = 0;

 private:
  void empty(Message& message) {
    using protocol::FetchRequest;
    if (message.is_request || !message.is<FetchRequest>() || &message.server != &broker("A").host) return;
    auto response = protocol::decode_response<FetchRequest>(message.frame, message.header.version);
    for (auto& topic : response.responses) {
      if (topic.topic != "orders" && topic.topic_id != orders_id_) continue;
      if (left_to_empty == 0 || topic.partitions.at(0).records.bytes.empty()) continue;
      topic.partitions.at(0).records = {};
      --left_to_empty;
    }
    const Bytes frame = flatten(protocol::encode_response<FetchRequest>(response, message.header));
    message.frame = frame.slice(sizeof(std::uint32_t), frame.size() - sizeof(std::uint32_t));
  }

  Uuid orders_id_;
  std::shared_ptr<void> tap_;
};

TEST_F(EmptyFetches, DoNotEndACopy) {
  start_sites();
  append(orders, 10);
  withhold_records(4);
  start_worker();
  wait_for_copies();
  EXPECT_EQ(left_to_empty, 0);
}

TEST_F(EmptyFetches, DoNotEndAVerify) {
  start_copying();
  run(worker().stop());
  withhold_records(4);
  const mirror::VerifyReport report = verify();
  EXPECT_EQ(verdict_on(report), mirror::Verdict::identical);
  EXPECT_EQ(report.links.at(0).tally.identical, 10);
  EXPECT_EQ(left_to_empty, 0);
}

TEST_F(EmptyFetches, LeaveAVerifyUnfinishedIfTheyLast) {
  start_copying();
  run(worker().stop());
  withhold_records(all);
  const mirror::VerifyReport report = verify();
  EXPECT_EQ(verdict_on(report), mirror::Verdict::unfinished);
  EXPECT_THAT(to_text(report_of(report)), HasSubstr("bring no records"));
}

TEST_F(EmptyFetches, DoNotEndARescue) {
  scenario.keeps_names = scenario.has_switches = true;
  start_copying();
  const LogName rescued{"B", {"rescued.orders", 0}};
  world().model.logs[rescued].is_rescue = true;
  run(worker().stop());
  append(orders, 10);
  switch_sites(mirror::Operation::failover, true);
  withhold_records(6);
  switch_sites(mirror::Operation::failback, false);
  EXPECT_THAT(ids(rescued), ElementsAre(10, 11, 12, 13, 14, 15, 16, 17, 18, 19));
  EXPECT_EQ(left_to_empty, 0);
}

TEST_F(EmptyFetches, AreReportedByTheirLinkAndHoldUpNoOther) {
  scenario.topics.push_back({"users"});
  const LogName users{"A", {"users", 0}};
  start_sites();
  append(orders, 10);
  append(users, 10);
  withhold_records(all);
  start_worker();
  wait_until("the other topic's copy", [&] { return ids(copy_of(users)) == ids(users); }, seconds{10});
  EXPECT_FALSE(has_logged({"bring no records"}));
  wait_for_log({"bring no records", "orders-0", "remote.fetch.max.wait.ms"});
  EXPECT_THAT(ids(copy_of(orders)), IsEmpty());

  withhold_records(0);
  wait_for_copies();
}

}  // namespace
}  // namespace twinlog::simulation
