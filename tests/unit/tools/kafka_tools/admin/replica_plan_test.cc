#include "tools/kafka_tools/admin/replica_plan.h"

#include <gmock/gmock.h>

#include "common/base/error.h"

namespace twinlog::mirror::admin {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Racks brokers(int count, int racks = 1) {
  Racks all;
  for (int id = 1; id <= count; ++id) all[BrokerId{id}] = std::to_string(id % racks);
  return all;
}

ReplicaPlan on_first_broker(int partitions) {
  ReplicaPlan plan;
  for (int index = 0; index < partitions; ++index) plan[{"t", index}] = {BrokerId{1}};
  return plan;
}

TEST(ReplicaPlan, AFileAsEditorsSaveItReadsLikeAPrintedOne) {
  const ReplicaPlan plan{{{"t", 0}, {BrokerId{2}, BrokerId{1}}}};
  EXPECT_EQ(parse_replica_plan(to_json(plan), "f"), plan);
  EXPECT_EQ(parse_replica_plan("\xEF\xBB\xBF{\r\n\t\"partitions\": [\r\n\t\t{\"topic\": \"t\", "
                               "\"partition\": 0, \"replicas\": [2, 1]},\r\n\t]\r\n}",
                               "f"),
            plan);
}

TEST(ReplicaPlan, MistakesAreNamedWithTheirEntries) {
  const std::map<std::string, std::string> cases{
      {R"({"topic":"t","partition":0})", "f: entry 1: it lacks \"replicas\""},
      {R"({"topic":"t","partition":-1,"replicas":[1]})", "f: entry 1: a partition must be"},
      {R"({"topic":"t","partition":0,"replicas":[]})", "must list 1 to"},
      {R"({"topic":"t","partition":0,"replicas":[1,1]})", "broker 1 is named twice"},
      {R"({"topic":"t","partition":0,"replicas":[1],"log_dirs":["/d"]})", "or use kafka-reassign-partitions"},
      {R"({"topic":"t","partition":0,"replicas":[1]},{"topic":"t","partition":0,"replicas":[2]})",
       "f: entry 2: t-0 is named twice"},
      {R"({"topic":)", "not JSON"},
      {"Proposed partition reassignment configuration", "keep only the line"},
      {"", "lists partitions"}};
  for (const auto& [entries, words] : cases) {
    const std::string text = "{\"partitions\":[\n" + entries + "]}";
    EXPECT_THAT([&] { parse_replica_plan(text, "f"); }, ThrowsMessage<Error>(HasSubstr(words)));
  }
  EXPECT_THAT([] { parse_replica_plan(R"({"topics":[{"topic":"t"}]})", "f"); },
              ThrowsMessage<Error>(HasSubstr("lists partitions")));
}

TEST(ReplicaPlan, AProposalIsEvenAndAcrossRacksAndThenStays) {
  const Racks six = brokers(6, 3);
  const ReplicaPlan plan = propose(on_first_broker(60), six, 3);
  std::map<BrokerId, int> held;
  std::map<BrokerId, int> led;
  for (const auto& [name, replicas] : plan) {
    std::set<std::string> racks;
    for (const BrokerId broker : replicas) {
      ++held[broker];
      racks.insert(six.at(broker));
    }
    ++led[replicas.front()];
    EXPECT_EQ(racks.size(), 3);
  }
  for (const auto& [broker, rack] : six) EXPECT_EQ(std::pair(held[broker], led[broker]), std::pair(30, 10));
  for (const auto& [name, replicas] : propose(plan, six, {}))
    EXPECT_THAT(replicas, testing::UnorderedElementsAreArray(plan.at(name)));
  EXPECT_THROW(propose(plan, brokers(2), {}), Error);
}

}  // namespace
}  // namespace twinlog::mirror::admin
