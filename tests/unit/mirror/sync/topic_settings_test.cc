#include "mirror/sync/topic_settings.h"

#include <gmock/gmock.h>

#include "mirror/sync/setting_order.h"

namespace twinlog::mirror {
namespace {

using protocol::ConfigSource;
using testing::Field;
using Changes = client::ConfigChanges;

const std::string retention = "retention.ms";
const std::string policy = "cleanup.policy";
const std::string week = "604800000";
const std::string after = "message.timestamp.after.max.ms";
const std::string before = "message.timestamp.before.max.ms";
const std::string difference = "message.timestamp.difference.max.ms";
constexpr Duration day = std::chrono::days{1};

// One topic on a broker.
struct ModelTopic {
  SettingValues broker{{retention, week},
                       {"retention.bytes", "-1"},
                       {policy, "delete"},
                       {"delete.retention.ms", "86400000"},
                       {"max.message.bytes", "1048588"},
                       {"segment.bytes", "1073741824"},
                       {"segment.ms", week},
                       {"remote.storage.enable", "false"},
                       {"compression.type", "producer"}};
  SettingValues overrides;

  [[nodiscard]] client::TopicConfigs describe() const {
    client::TopicConfigs configs;
    for (const auto& [key, value] : broker) configs[key] = {value, ConfigSource::static_broker};
    for (const auto& [key, value] : overrides) configs[key] = {value, ConfigSource::dynamic_topic};
    return configs;
  }
};

// Config sync from one topic to another.
struct ModelSync {
  ModelTopic* source;
  ModelTopic* copy;
  FlowSettings flow{.topic_configs = {{".*"}, {"min.insync.replicas"}}};
  CopyFacts facts;
  Timestamp now{day};

  void create() {
    copy->overrides = settings_for_new_copy(source->describe(), copy->broker, flow);
    facts.synced = {.is_created = true};
    run();
  }
  SettingsPlan plan() {
    facts.source = source->describe();
    facts.copy = copy->describe();
    return plan_settings(facts, copy->broker, flow, now);
  }
  void apply(SettingsPlan& planned) {
    for (const auto& [key, value] : planned.changes) {
      copy->overrides.erase(key);
      if (value) copy->overrides[key] = *value;
      planned.note_change(key, {});
    }
    facts.synced = stored::decode<SyncedTopic>(stored::encode(planned.synced));
  }
  SettingsPlan run() {
    SettingsPlan planned = plan();
    apply(planned);
    return planned;
  }
  Changes run_for_a_day() {
    run();
    now += day;
    return run().changes;
  }
};

struct TopicSettings : testing::Test {
  ModelTopic source;
  ModelTopic copy;
  ModelSync sync{&source, &copy};
};

auto falls_short_in(const std::string& key) { return testing::ElementsAre(Field(&Shortfall::key, key)); }

TEST_F(TopicSettings, ANewCopyTakesTheBrokerWideValuesThatItNeeds) {
  const SettingValues needed{{retention, "-1"}, {policy, "compact"}, {"max.message.bytes", "9000000"}};
  for (const auto& [key, value] : needed) source.broker[key] = value;
  source.broker["retention.bytes"] = "1000";
  copy.broker["segment.bytes"] = "100000000";
  sync.create();
  EXPECT_EQ(copy.overrides, needed);
  EXPECT_TRUE(sync.run().shortfalls.empty());
}

TEST_F(TopicSettings, TheFileWins) {
  source.broker[retention] = "-1";
  sync.flow.keeps_target_defaults = true;
  sync.create();
  EXPECT_THAT(sync.run().chosen, testing::ElementsAre(retention));
  sync.flow = {.topic_configs = {{".*"}, {retention}}};
  source.overrides[retention] = "-1";
  EXPECT_THAT(sync.run().chosen, testing::ElementsAre(retention));
  EXPECT_TRUE(copy.overrides.empty());
}

TEST_F(TopicSettings, TimestampLimitsOnlyWidenInBothGenerations) {
  source.broker[difference] = "5000000";
  copy.broker[after] = copy.broker[before] = "3600000";
  sync.create();
  EXPECT_EQ(copy.overrides, (SettingValues{{after, "5000000"}, {before, std::string{no_limit}}}));
  source.overrides[difference] = "1";
  EXPECT_TRUE(sync.run_for_a_day().empty());

  source = copy = {};
  source.broker[after] = copy.broker[difference] = "3600000";
  sync.create();
  EXPECT_EQ(copy.overrides, (SettingValues{{difference, std::string{no_limit}}}));
}

TEST_F(TopicSettings, AnExistingCopyIsNotFilledByADefaultAndAnOverrideThereIsAChoice) {
  source.broker[retention] = "-1";
  const SettingsPlan plan = sync.run();
  EXPECT_TRUE(plan.changes.empty());
  EXPECT_THAT(plan.shortfalls, falls_short_in(retention));
  copy.overrides[retention] = "1000";
  source.overrides[retention] = "-1";
  EXPECT_TRUE(sync.run_for_a_day().empty());
  EXPECT_THAT(sync.run().chosen, testing::ElementsAre(retention));
}

TEST_F(TopicSettings, AnArchiveKeepsItsRecordsWhateverTheSourceDoes) {
  for (SettingValues* place : {&copy.overrides, &copy.broker}) {
    source = copy = {};
    sync.facts = {};
    (*place)[retention] = "-1";
    for (const char* value : {"3600000", "-1", "3600000"}) {
      source.overrides = {{retention, value}};
      EXPECT_TRUE(sync.run_for_a_day().empty());
    }
    source.overrides["retention.bytes"] = "1000";
    source.overrides[policy] = "compact,delete";
    EXPECT_TRUE(sync.run_for_a_day().empty());
    EXPECT_EQ(copy.describe().at(retention).value, "-1");
  }
}

TEST_F(TopicSettings, AChangeThatDeletesRecordsWaitsAndOthersDoNot) {
  struct Change {
    SettingValues from;
    SettingValues to;
    bool waits;
  };
  const std::vector<Change> changes{
      {{}, {{retention, "1000"}}, true},
      {{}, {{"retention.bytes", "1000"}}, true},
      {{{retention, "-1"}}, {}, true},
      {{{retention, "1000"}}, {}, false},
      {{}, {{policy, "compact"}}, true},
      {{}, {{policy, "compact,delete"}}, true},
      {{{policy, "compact"}}, {}, true},
      {{{policy, "compact"}}, {{policy, "compact,delete"}}, true},
      {{{policy, "compact,delete"}}, {{policy, "compact"}}, false},
      {{{policy, "compact"}}, {{policy, "compact"}, {retention, "1"}}, false},
      {{{policy, "compact"}}, {{policy, "compact"}, {"delete.retention.ms", "1"}}, true},
      {{{"remote.storage.enable", "true"}}, {}, true},
      {{}, {{"max.message.bytes", "1000"}, {"segment.ms", "1"}}, false}};
  for (const Change& change : changes) {
    SCOPED_TRACE(testing::PrintToString(change.from) + testing::PrintToString(change.to));
    source.overrides = change.from;
    sync.create();
    source.overrides = change.to;
    EXPECT_EQ(sync.run().holds_a_change(), change.waits);
    sync.now += day - Duration{1};
    sync.run();
    EXPECT_EQ(copy.overrides, change.waits ? change.from : change.to);
    sync.now += Duration{1};
    EXPECT_FALSE(sync.run().holds_a_change());
    EXPECT_EQ(copy.overrides, change.to);
  }
}

TEST_F(TopicSettings, AMistakeThatIsUndoneLeavesNoTraceAndAChangeByHandEndsTheWait) {
  sync.create();
  source.overrides[retention] = "1000";
  sync.run();
  source.overrides.clear();
  EXPECT_TRUE(sync.run_for_a_day().empty());
  source.overrides[retention] = "1000";
  EXPECT_TRUE(sync.run().changes.empty());
  copy.overrides[retention] = "1000";
  EXPECT_FALSE(sync.run().holds_a_change());
  source.overrides[retention] = "2000";
  EXPECT_EQ(sync.run().changes, (Changes{{retention, "2000"}}));
}

TEST_F(TopicSettings, TheOverridesOfAnOurConfigsRecordFollowTheSource) {
  copy.overrides = {{retention, "1000"}, {"segment.ms", "1"}, {"max.message.bytes", "1"}};
  source.broker[retention] = "-1";
  sync.facts.released_keys = {retention, "segment.ms"};
  EXPECT_EQ(sync.run().changes, (Changes{{retention, "-1"}, {"segment.ms", std::nullopt}}));
}

TEST_F(TopicSettings, WithSyncOffOnlyTheShortfallShows) {
  sync.flow.sync_topic_configs.reset();
  source.overrides[retention] = "1000";
  sync.create();
  source.overrides[retention] = "2000";
  EXPECT_TRUE(sync.run_for_a_day().empty());
  EXPECT_THAT(sync.run().shortfalls, falls_short_in(retention));
}

TEST_F(TopicSettings, FlowsThatFeedOneTopicAgreeOnTheLongestRetention) {
  ModelTopic second{.overrides = {{retention, "9000"}, {"segment.ms", "2"}}};
  ModelSync other{&second, &copy};
  source.overrides = {{retention, "1000"}, {"segment.ms", "1"}};
  sync.create();
  const auto round = [&] {
    other.facts.other_flows = {sync.facts.synced};
    const std::size_t count = other.run().changes.size();
    sync.facts.other_flows = {other.facts.synced};
    other.now = sync.now += day;
    return count + sync.run().changes.size();
  };
  EXPECT_EQ(round(), 1);
  EXPECT_EQ(round() + round(), 0);
  EXPECT_EQ(copy.overrides.at(retention), "9000");
  second.overrides[retention] = "500";
  EXPECT_EQ(round() + round() + round(), 1);
  EXPECT_EQ(copy.overrides.at(retention), "1000");
}

TEST_F(TopicSettings, ACompactedAndAnExpiringSourceShareACopyThatDeletesNothing) {
  source.overrides[policy] = "compact";
  const client::TopicConfigs merged = merge_settings({source.describe(), copy.describe()});
  EXPECT_EQ(merged.at(policy).value, "delete");
  EXPECT_EQ(merged.at(retention).value, "-1");
}

TEST_F(TopicSettings, TwoWayFlowsPassAChangeOnAndNeverBack) {
  ModelSync back{&copy, &source};
  sync.facts.is_two_way = back.facts.is_two_way = true;
  const auto settle = [&] {
    for (int round = 0; round < 3; ++round) {
      SettingsPlan out = sync.plan();
      SettingsPlan home = back.plan();
      sync.apply(out);
      back.apply(home);
      back.now = sync.now += day;
    }
  };
  const std::vector<SettingValues> steps{{{retention, "-1"}, {"segment.ms", "1"}},
                                         {{retention, "1000"}, {"segment.ms", "2"}},
                                         {{retention, "-1"}},
                                         {}};
  settle();
  for (const SettingValues& step : steps) {
    for (ModelTopic* changed : {&source, &copy}) {
      changed->overrides = step;
      settle();
      EXPECT_EQ(source.overrides, step);
      EXPECT_EQ(copy.overrides, step);
    }
  }
}

TEST_F(TopicSettings, KeepsATargetBrokerFromRecompressing) {
  copy.broker["compression.type"] = "zstd";
  EXPECT_EQ(sync.run().changes, (Changes{{"compression.type", "producer"}}));
  EXPECT_TRUE(sync.run().changes.empty());
  copy.overrides["compression.type"] = "zstd";
  EXPECT_TRUE(sync.run().changes.empty());
}

}  // namespace
}  // namespace twinlog::mirror
