#include "mirror/state/write_order.h"

#include <gmock/gmock.h>

#include "mirror/state/state.h"

namespace twinlog::mirror {
namespace {

class Written : public ::testing::Test {
 protected:
  // Lands now, but was decided when the writer had read up to `read_to`.
  void land(const client::Message& message, std::int64_t read_to, std::int64_t time_ms = 0) {
    const std::string version = WriteVersion{Offset{read_to}, Timestamp{Duration{time_ms}}}.encode();
    state.apply({Offset{next++}, {}, message.key, message.value, {{WriteVersion::header, version}}});
  }
  void land_unversioned(const client::Message& message) {
    state.apply({Offset{next++}, {}, message.key, message.value});
  }
  [[nodiscard]] bool is_paused(const std::string& topic) const {
    return state.orders().detours.pauses.find(topic);
  }

  std::int64_t next = 10;
  State state;
};

TEST_F(Written, ALateRecordCountsForNothingUntilTheNewestIsWrittenAgain) {
  land(order::pause({"t"}, false), 10);
  land(order::pause({"t"}, true), 5);
  EXPECT_FALSE(is_paused("t"));
  EXPECT_THAT(state.overwritten(), ::testing::ElementsAre(Offset{10}));
  land(order::pause({"t"}, false), 10);
  EXPECT_THAT(state.overwritten(), ::testing::IsEmpty());
}

TEST_F(Written, TimeOrdersWritesThatReadTheSame) {
  land(order::pause({"t"}, false), 10, 2);
  land(order::pause({"t"}, true), 10, 1);
  EXPECT_FALSE(is_paused("t"));
}

TEST_F(Written, ALateOrderForOneTopicDoesNotBeatANewerOneForAll) {
  land(order::pause({".*"}, false), 10);
  land(order::pause({"t"}, true), 5);
  EXPECT_FALSE(is_paused("t"));
  land(order::pause({"t"}, true), 12);
  EXPECT_TRUE(is_paused("t"));
}

TEST_F(Written, ALateRecordDoesNotBringBackARemovedOne) {
  land(order::topic_promotion("t", std::nullopt), 10);
  land(order::topic_promotion("t", Promotion{Promotion::Stage::done}), 5);
  EXPECT_TRUE(state.orders().detours.promoted_topics.empty());
}

TEST_F(Written, ARecordWithoutAVersionCountsWhereItLies) {
  land(order::pause({"t"}, false), 10, 99);
  land_unversioned(order::pause({"t"}, true));
  EXPECT_TRUE(is_paused("t"));
}

TEST_F(Written, AWriterOfAnEarlierTopicCannotOutrankAllToCome) {
  land(order::pause({"t"}, true), 1'000'000);
  land(order::pause({"t"}, false), 11);
  EXPECT_FALSE(is_paused("t"));
}

TEST_F(Written, DamageStandsUntilItsKeyIsWrittenAgainAndChangesNothing) {
  land_unversioned(order::pause({"t"}, true));
  land_unversioned({order::pause({"t"}, true).key, ""});
  land_unversioned(order::pause({"("}, true));
  land_unversioned({"test", "hello"});
  EXPECT_TRUE(is_paused("t"));
  EXPECT_EQ(state.last_damaged(), Offset{12});
  EXPECT_EQ(state.last_foreign(), Offset{13});
  land_unversioned({order::pause({"("}, true).key});
  EXPECT_EQ(state.last_damaged(), Offset{11});
}

}  // namespace
}  // namespace twinlog::mirror
