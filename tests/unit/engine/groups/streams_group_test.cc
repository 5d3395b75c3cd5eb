#include "tests/unit/engine/groups/shard_fixture.h"

namespace twinlog::engine {
namespace {

using protocol::StreamsStatus;

// "orders" is repartitioned into a store.
const Topology counting{
    .subtopologies = {
        {.subtopology_id = "0", .source_topics = {"orders"}, .repartition_sink_topics = {"by-key"}},
        {.subtopology_id = "1",
         .state_changelog_topics = {{"store"}},
         .repartition_source_topics = {{"by-key"}}}}};

class StreamsGroupTest : public ShardTest {
 protected:
  using Request = protocol::StreamsGroupHeartbeatRequest;

  struct Thread {
    std::string id;
    std::string process;
    std::int32_t epoch = 0;
    TaskSet tasks;
  };

  StreamsHeartbeatResult beat(Thread& thread, const std::function<void(Request&)>& change = {}) {
    Request request{.group_id = "g",
                    .member_id = thread.id,
                    .member_epoch = thread.epoch,
                    .rebalance_timeout_ms = 30'000,
                    .active_tasks = list_tasks<Request::TaskIds>(thread.tasks, false),
                    .standby_tasks = list_tasks<Request::TaskIds>(thread.tasks, true),
                    .warmup_tasks = std::vector<Request::TaskIds>{},
                    .process_id = thread.process,
                    .user_endpoint = {{thread.process, 80}}};
    if (thread.epoch == 0) request.topology = counting;
    if (change) change(request);
    EXPECT_FALSE(check_heartbeat(request));
    StreamsHeartbeatResult result;
    run([&](Step& step) { result = shard.heartbeat(request, {}, step); });
    const Request::Response& response = result.response;
    if (response.error_code == ErrorCode::none) thread.epoch = response.member_epoch;
    if (response.active_tasks && response.standby_tasks)
      thread.tasks = to_task_set(*response.active_tasks, *response.standby_tasks);
    return result;
  }

  // No task is ever active twice, or in one process twice.
  void converge(std::vector<Thread>& threads) {
    for (int round = 0; round < 4; ++round) {
      for (Thread& thread : threads) {
        ASSERT_EQ(beat(thread).response.error_code, ErrorCode::none);
        std::set<std::pair<std::string, TaskId>> places;
        for (const Thread& each : threads) {
          for (const TaskId& task : each.tasks) {
            ASSERT_TRUE(places.insert({each.process, {task.subtopology, task.partition}}).second);
            ASSERT_TRUE(task.is_standby || places.insert({"", task}).second);
          }
        }
      }
    }
    EXPECT_EQ(state(), "Stable");
  }

  void create_internal_topics() {
    topics.create("by-key", 4);
    topics.create("store", 4);
  }

  static std::ptrdiff_t count_of(const Thread& thread, bool standby) {
    return std::ranges::count(thread.tasks, standby, &TaskId::is_standby);
  }
};

TEST_F(StreamsGroupTest, TasksWaitForTheInternalTopicsAndForTheirRightSizes) {
  std::vector<Thread> threads{{"a", "one"}};
  const StreamsHeartbeatResult first = beat(threads[0]);
  EXPECT_THAT(first.missing_topics,
              testing::ElementsAre(InternalTopic{"by-key", 4}, InternalTopic{"store", 4}));
  EXPECT_EQ(state(), "NotReady");
  create_internal_topics();
  converge(threads);
  EXPECT_EQ(threads[0].tasks.size(), 8U);

  topics.grow("orders", 6);
  EXPECT_THAT(beat(threads[0]).response.status,
              testing::Optional(testing::ElementsAre(testing::Field(
                  &Request::Response::Status::status_code, StreamsStatus::incorrectly_partitioned_topics))));
  EXPECT_TRUE(threads[0].tasks.empty());
}

TEST_F(StreamsGroupTest, AStandbyTakesOverWhenASessionEnds) {
  settings.streams_standby_replicas = 1;
  create_internal_topics();
  std::vector<Thread> threads;
  for (const Thread& next : std::vector<Thread>{{"a", "one"}, {"b", "one"}, {"c", "two"}, {"d", "three"}}) {
    threads.push_back(next);
    converge(threads);
    compact();
    restart();
  }
  std::ptrdiff_t standbys = 0;
  for (const Thread& thread : threads) {
    EXPECT_EQ(count_of(thread, false), 2);
    standbys += count_of(thread, true);
  }
  EXPECT_EQ(standbys, 4);

  Thread lost = threads.back();
  threads.pop_back();
  const std::vector<Thread> before = threads;
  pass(seconds{40});
  converge(threads);
  pass(seconds{10});
  converge(threads);
  EXPECT_EQ(beat(lost).response.error_code, ErrorCode::unknown_member_id);
  for (std::size_t index = 0; index < threads.size(); ++index) {
    for (const TaskId& task : before[index].tasks)
      EXPECT_TRUE(task.is_standby || threads[index].tasks.contains(task));
  }
  EXPECT_EQ(count_of(threads[0], false) + count_of(threads[1], false) + count_of(threads[2], false), 8);
}

TEST_F(StreamsGroupTest, AnOldEpochCommitsOnlyForTasksThatWereKept) {
  create_internal_topics();
  std::vector<Thread> threads{{"a", "one"}};
  converge(threads);
  const Committer old{.member_id = "a", .generation = threads[0].epoch};
  threads.push_back({"b", "two"});
  converge(threads);
  for (std::int32_t partition = 0; partition < 4; ++partition) {
    const bool is_kept = threads[0].tasks.contains({"0", partition});
    EXPECT_EQ(commit({"orders", partition}, 1, old),
              is_kept ? ErrorCode::none : ErrorCode::stale_member_epoch);
  }
}

TEST_F(StreamsGroupTest, MembersLearnWhichEndpointHasEachPartitionAndOfAShutdown) {
  create_internal_topics();
  std::vector<Thread> threads{{"a", "one"}, {"b", "one"}, {"c", "two"}, {"d", "two"}};
  converge(threads);
  const Request::Response told =
      beat(threads[0], [](Request& request) { request.shutdown_application = true; }).response;
  EXPECT_THAT(told.partitions_by_user_endpoint, testing::Optional(testing::SizeIs(2)));
  const Request::Response later = beat(threads[1], [&](Request& request) {
                                    request.endpoint_information_epoch = told.endpoint_information_epoch;
                                  }).response;
  EXPECT_FALSE(later.partitions_by_user_endpoint);
  EXPECT_THAT(later.status, testing::Optional(testing::SizeIs(1)));
}

TEST_F(StreamsGroupTest, OffsetsOutlastAChangeOfProtocolOrTopology) {
  ASSERT_EQ(commit({"orders", 0}, 7), ErrorCode::none);
  Thread first{"a", "one"};
  beat(first);
  EXPECT_EQ(joined(join(joining())).error_code, ErrorCode::inconsistent_group_protocol);
  Thread newer{"b", "one"};
  const auto read_refunds = [](Request& request) { request.topology = {0, {{"0", {"refunds"}}}}; };
  EXPECT_EQ(beat(newer, read_refunds).response.error_code, ErrorCode::invalid_request);
  first.epoch = -1;
  beat(first);
  beat(newer, read_refunds);
  EXPECT_EQ(newer.tasks.size(), 4U);
  newer.epoch = -1;
  beat(newer);
  EXPECT_EQ(joined(join(joining())).error_code, ErrorCode::none);
  restart();
  EXPECT_EQ(shard.fetch({.group_id = "g"}, false, new_step()).topics.at(0).partitions.at(0).committed_offset,
            Offset{7});
}

TEST(Topology, ARepartitionTopicThatOnlyFeedsItselfIsRefused) {
  const Topology loop{
      .subtopologies = {
          {.subtopology_id = "0", .repartition_sink_topics = {"r"}, .repartition_source_topics = {{"r"}}}}};
  EXPECT_THAT(topology_error(loop), testing::Optional(testing::HasSubstr("No source topic")));
  EXPECT_FALSE(topology_error(counting));
}

}  // namespace
}  // namespace twinlog::engine
