#include "mirror/sync/origin_rules.h"

#include <gmock/gmock.h>

#include "mirror/sync/purged_topics.h"

namespace twinlog::mirror {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using Original = OriginFacts::Original;
using Contents = OriginFacts::Contents;
using Kind = TopicOrigin::Kind;

FlowSettings flow_named(NamingPolicy policy = NamingPolicy::prefixed) {
  return {.source_alias = "A", .target_alias = "B", .topics = {.naming = {policy, "A", "B"}}};
}

Kind origin_of(const OriginFacts& facts) { return decide_origin(facts, {"B", "t"}, flow_named()).kind; }

TEST(DecideOrigin, WithNoMirrorATopicIsTheSourcesOwnUnlessItsRecordsAreTheTargets) {
  EXPECT_EQ(origin_of({}), Kind::own);
  EXPECT_EQ(origin_of({Original::absent, Contents::empty}), Kind::own);
  EXPECT_EQ(origin_of({Original::hidden}), Kind::own);
  EXPECT_EQ(origin_of({Original::present, Contents::different}), Kind::own);
  EXPECT_EQ(origin_of({Original::present, Contents::same}), Kind::echo);
  EXPECT_EQ(origin_of({Original::present, Contents::empty}), Kind::empty);
  EXPECT_EQ(origin_of({Original::present, Contents::unknown}), Kind::unknown);
}

TEST(DecideOrigin, WithAMirrorOnlyItsProgressClearsATopic) {
  EXPECT_EQ(origin_of({.original = Original::present, .has_mirror = true}), Kind::echo);
  EXPECT_EQ(origin_of({.has_mirror = true}), Kind::unknown);
  EXPECT_EQ(origin_of({.is_named = true, .has_mirror = true}), Kind::own);
  EXPECT_EQ(origin_of({.has_mirror = true, .has_progress = true}), Kind::own);
  EXPECT_EQ(origin_of({.is_named = true, .has_mirror = true, .has_progress = true, .is_in_progress = true}),
            Kind::echo);
  EXPECT_EQ(origin_of({.original = Original::hidden, .may_have_mirror = true}), Kind::unknown);

  OriginFacts facts{Original::present, Contents::different};
  facts.has_mirror = facts.has_progress = true;
  EXPECT_EQ(origin_of(facts),
            Kind::unknown);  // MirrorMaker 2 may transform values, and stores progress late.
  facts.has_state = true;
  EXPECT_EQ(origin_of(facts), Kind::own);
}

TEST(FindLoops, OneClusterNeverCopiesItsOwnCopies) {
  EXPECT_THAT(find_loops({"t", "A.t"}, true, flow_named(), {flow_named().topics}), ElementsAre(Key("A.t")));
  EXPECT_THAT(find_loops({"t"}, true, flow_named(NamingPolicy::identity),
                         {flow_named(NamingPolicy::identity).topics}),
              ElementsAre(Key("t")));
}

TEST(FindLoops, NoNameGrowsWithoutEndButANameAloneIsNoLoop) {
  EXPECT_THAT(
      find_loops({"t", "x.A.t", "x.A.x.A.t", "x.A.x.A.x.A.t"}, false, flow_named(), {flow_named().topics}),
      ElementsAre(Key("x.A.x.A.x.A.t")));
  EXPECT_THAT(find_loops({"t", "A.A.A.t"}, false, flow_named(), {flow_named().topics}), IsEmpty());
}

TEST(PurgedTopics, AreKnownByTheirNameAndTheirGroup) {
  EXPECT_THAT(streams_applications_of("my-app-by-user-repartition", {"my-app", "my-a"}),
              ElementsAre("my-app"));
  EXPECT_THAT(streams_applications_of("my-app-by-user-repartition", {"other"}), IsEmpty());
  EXPECT_THAT(streams_applications_of("orders-repartition", {"orders"}), IsEmpty());
  EXPECT_THAT(streams_applications_of("app-store-changelog", {"app"}), IsEmpty());
}

TEST(PurgedTopics, AreTrimmedOnlyOfWhatWasPurgedAndRead) {
  LinkProgress progress;
  progress.add({SourceOffset{10}, TargetOffset{0}, 90});
  progress.position.checked = progress.position.target;
  EXPECT_EQ(trim_point(progress, SourceOffset{50}, SourceOffset{70}), TargetOffset{40});
  EXPECT_EQ(trim_point(progress, SourceOffset{100}, SourceOffset{70}), TargetOffset{60});
  EXPECT_EQ(trim_point(progress, SourceOffset{500}, SourceOffset{500}), TargetOffset{90});
  EXPECT_EQ(trim_point(progress, SourceOffset{}, SourceOffset{70}), std::nullopt);
  progress.position.others_end = TargetOffset{1};
  EXPECT_EQ(trim_point(progress, SourceOffset{50}, SourceOffset{70}), std::nullopt);
}

}  // namespace
}  // namespace twinlog::mirror
