// Files that MirrorMaker 2's users have, though its manual does not describe them.

#include "tests/unit/mirror/config/files.h"

namespace twinlog::mirror {
namespace {

using ::testing::ElementsAre, ::testing::IsEmpty;

TEST(OtherForms, TheWellKnownPolicyClassesKeepNames) {
  for (const std::string name : {"io.strimzi.kafka.connect.mirror.IdentityReplicationPolicy",
                                 "com.amazonaws.kafka.samples.CustomMM2ReplicationPolicy"})
    EXPECT_EQ(TopicPolicy{flow_with("replication.policy.class = " + name).topics}.target_topic("orders"),
              "orders");
  for (const std::string own : {"com.example.CustomMM2ReplicationPolicy", "CustomMM2ReplicationPolicy"})
    EXPECT_THAT(with("replication.policy.class = " + own).problems,
                ElementsAre(is_error(5, "topics.rename")));
}

TEST(OtherForms, ARenamedTopicGetsItsWholeNameOnce) {
  const TopicPolicy policy{flow_with("A->B.topics.rename = a:b, b : a").topics};
  EXPECT_EQ(policy.target_topic("a") + policy.target_topic("b") + policy.target_topic("c"), "baA.c");
  for (const std::string wrong :
       {"a", "a:", "a.*:b", "a:b:c", "a:b, a:c", "a:heartbeats", "a:__consumer_offsets"})
    EXPECT_THAT(with("A->B.topics.rename = " + wrong).problems, ElementsAre(is_error(5, "name"))) << wrong;
  EXPECT_THAT(with("A->B.topics.rename = a:b\ntopics = c").problems,
              ElementsAre(is_warning(5, "not copied")));
}

TEST(OtherForms, WhatWouldMergeTopicsLeakThemOrSkipALoginIsNamed) {
  EXPECT_THAT(with("A->B.topics.rename = a:x, b:x").problems, ElementsAre(is_warning(5, "merged")));
  EXPECT_THAT(with("replication.policy.separator = _ # mine").problems, ElementsAre(is_error(5, "comment")));
  EXPECT_THAT(with("A.sasl.jaas.config = Module required;").problems,
              ElementsAre(is_warning(5, "A.security.protocol")));
  EXPECT_FALSE(flow_with("topics.exclude = secret.* # personal data").topics.filter.accepts("secret1"));
  EXPECT_THAT(with("b->a.enabled = true").problems, ElementsAre(is_warning(5, "has no effect")));
}

TEST(OtherForms, ACommentAfterABooleanOrANumberIsNoPartOfIt) {
  const MirrorFile file = with("B->A.enabled = false # standby only\nreplication.factor = 5\t// five");
  EXPECT_THAT(file.problems, ElementsAre(is_warning(5, "read as false"), is_warning(6, "read as 5")));
  EXPECT_EQ(file.flows.at(0).topic_replicas.value, 5);
  EXPECT_FALSE(file.flows.at(1).enabled);
  EXPECT_THAT(with("replication.factor = five # 5").problems, ElementsAre(is_error(5, "whole number")));
}

TEST(OtherForms, NoSuggestionSwitchesOnAFlowThatWasNotNamed) {
  for (const std::string key : {"C->A.enabled", "B->C.enabled", "enable", "B.enabled", "B-A.enabled"}) {
    const std::string text = "clusters = A, B, D\nbootstrap.servers = h:1\n" + key + " = true";
    for (const Problem& problem : parse_mirror_file(text, {}).problems)
      EXPECT_THAT(problem.message,
                  ::testing::Not(::testing::ContainsRegex("(mean|works is) (.->.\\.)?enabled")))
          << key;
  }
  EXPECT_THAT(with("C->A.enabled = true").problems, ElementsAre(is_warning(5, "SOURCE->TARGET.enabled")));
  EXPECT_THAT(with("B->A.enable = true").problems, ElementsAre(is_warning(5, "no effect")));
}

TEST(OtherForms, JavasCharacterClassesMatchWhatTheyDoThere) {
  struct Case {
    std::string pattern;
    std::string inside;
    std::string outside;
  };
  for (const Case& one : std::vector<Case>{{R"(\p{Alnum}+)", "a1", "é"},
                                           {R"([\p{Punct}x]+)", "x-.", "y"},
                                           {R"([^\P{Digit}])", "7", "x"},
                                           {R"(\p{IsAlphabetic})", "é", "1"},
                                           {R"(\p{javaLowerCase})", "ª", "A"},
                                           {R"(\p{InGreek})", "λ", "l"},
                                           {R"(\P{sc=Latn})", "λ", "l"},
                                           {R"(\p{gc=Lu}\pL)", "Éa", "éa"},
                                           {R"(\Q\p{Alpha}\E)", R"(\p{Alpha})", "a"}}) {
    EXPECT_TRUE(Pattern{one.pattern}.matches(one.inside)) << one.pattern;
    EXPECT_FALSE(Pattern{one.pattern}.matches(one.outside)) << one.pattern;
  }
  EXPECT_THAT(with(R"(topics = \\p{Lower}+, \\p{IsLatin}{1,3})").problems, IsEmpty());
  EXPECT_THAT(with(R"(topics = \\p{Nonsense})").problems,
              ElementsAre(is_error(5, "no character class Nonsense")));
}

}  // namespace
}  // namespace twinlog::mirror
