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
    return state.commands().overrides.pauses.find(topic);
  }

  std::int64_t next = 10;
  State state;
};

TEST_F(Written, ALateRecordCountsForNothingUntilTheNewestIsWrittenAgain) {
  land(state_record::pause({"t"}, false), 10);
  land(state_record::pause({"t"}, true), 5);
  EXPECT_FALSE(is_paused("t"));
  EXPECT_THAT(state.overwritten(), ::testing::ElementsAre(Offset{10}));
  land(state_record::pause({"t"}, false), 10);
  EXPECT_THAT(state.overwritten(), ::testing::IsEmpty());
}

TEST_F(Written, TimeOrdersWritesThatReadTheSame) {
  land(state_record::pause({"t"}, false), 10, 2);
  land(state_record::pause({"t"}, true), 10, 1);
  EXPECT_FALSE(is_paused("t"));
}

TEST_F(Written, ALateOrderForOneTopicDoesNotBeatANewerOneForAll) {
  land(state_record::pause({".*"}, false), 10);
  land(state_record::pause({"t"}, true), 5);
  EXPECT_FALSE(is_paused("t"));
  land(state_record::pause({"t"}, true), 12);
  EXPECT_TRUE(is_paused("t"));
}

TEST_F(Written, ALateRecordDoesNotBringBackARemovedOne) {
  land(state_record::topic_promotion("t", std::nullopt), 10);
  land(state_record::topic_promotion("t", Promotion{Promotion::Stage::done}), 5);
  EXPECT_TRUE(state.commands().overrides.promoted_topics.empty());
}

TEST_F(Written, ARecordWithoutAVersionCountsWhereItLies) {
  land(state_record::pause({"t"}, false), 10, 99);
  land_unversioned(state_record::pause({"t"}, true));
  EXPECT_TRUE(is_paused("t"));
}

TEST_F(Written, AWriterOfAnEarlierTopicCannotOutrankAllToCome) {
  land(state_record::pause({"t"}, true), 1'000'000);
  land(state_record::pause({"t"}, false), 11);
  EXPECT_FALSE(is_paused("t"));
}

TEST_F(Written, DamageStandsUntilItsKeyIsWrittenAgainAndChangesNothing) {
  land_unversioned(state_record::pause({"t"}, true));
  land_unversioned({state_record::pause({"t"}, true).key, ""});
  land_unversioned(state_record::pause({"("}, true));
  land_unversioned({"test", "hello"});
  EXPECT_TRUE(is_paused("t"));
  EXPECT_EQ(state.last_damaged(), Offset{12});
  EXPECT_EQ(state.last_foreign(), Offset{13});
  land_unversioned({state_record::pause({"("}, true).key});
  EXPECT_EQ(state.last_damaged(), Offset{11});
}

}  // namespace
}  // namespace twinlog::mirror
