#include "tests/unit/engine/groups/shard_fixture.h"
#include "tests/unit/support/errors.h"

namespace twinlog::engine {
namespace {

using std::chrono::days;

class OffsetsTest : public ShardTest {
 protected:
  protocol::OffsetFetchResponse::Partition fetch(const TopicPartition& partition,
                                                 bool require_stable = false) {
    const std::vector<protocol::OffsetFetchRequest::Topic> asked{{partition.topic, {partition.partition}}};
    return shard.fetch({.group_id = "g", .topics = asked}, require_stable, new_step())
        .topics.at(0)
        .partitions.at(0);
  }
  std::int64_t offset(const TopicPartition& partition) { return fetch(partition).committed_offset.value; }

  void expire() {
    run([&](Step& step) { shard.expire(step); });
  }

  ErrorCode delete_group() {
    ErrorCode error{};
    run([&](Step& step) { error = shard.delete_group("g", step); });
    return error;
  }

  // A member that reads "orders", and whose session outlasts the test.
  protocol::JoinGroupResponse lasting_member() {
    settings.max_session_timeout = days{24};
    protocol::JoinGroupRequest request = joining();
    request.session_timeout_ms = static_cast<std::int32_t>(settings.max_session_timeout.count());
    protocol::JoinGroupResponse member = joined(join(request));
    sync(member);
    return member;
  }

  const TopicPartition orders{"orders", 0};
  const TopicPartition refunds{"refunds", 0};
  const ProducerId producer{7};
};

TEST_F(OffsetsTest, DecidingChangesNothingUntilItIsStored) {
  Step step = new_step();
  shard.commit("g", {}, {{orders, {.offset = Offset{5}}}}, step);
  EXPECT_EQ(step.proposals.size(), 1U);
  EXPECT_EQ(offset(orders), -1);
  EXPECT_EQ(state(), "Dead");
}

TEST_F(OffsetsTest, MetadataIsKeptUpToItsLimit) {
  EXPECT_EQ(commit(orders, 5, {}, {}, std::string(4096, 'm')), ErrorCode::none);
  EXPECT_EQ(commit(orders, 6, {}, {}, std::string(4097, 'm')), ErrorCode::offset_metadata_too_large);
  restart();
  EXPECT_EQ(offset(orders), 5);
  EXPECT_EQ(fetch(orders).metadata, std::string(4096, 'm'));
}

TEST_F(OffsetsTest, TransactionalOffsetShowsOnlyOnceCommitted) {
  commit(orders, 5);
  commit(orders, 9, {}, producer);
  restart();
  EXPECT_EQ(offset(orders), 5);
  EXPECT_EQ(fetch(orders, true).error_code, ErrorCode::unstable_offset_commit);
  shard.end_transaction(producer, false);
  EXPECT_EQ(fetch(orders, true).committed_offset, Offset{5});
  commit(orders, 8, {}, producer);
  shard.end_transaction(producer, true);
  EXPECT_EQ(fetch(orders, true).committed_offset, Offset{8});
}

TEST_F(OffsetsTest, LaterRecordWinsOverATransactionThatEndsAfterIt) {
  commit(orders, 9, {}, producer);
  commit(orders, 3);
  shard.end_transaction(producer, true);
  EXPECT_EQ(offset(orders), 3);
}

TEST_F(OffsetsTest, DeletedGroupStaysDeletedWhenItsTransactionCommits) {
  commit(orders, 5);
  commit(refunds, 9, {}, producer);
  EXPECT_EQ(delete_group(), ErrorCode::none);
  restart();
  shard.end_transaction(producer, true);
  EXPECT_EQ(offset(refunds), -1);
  EXPECT_EQ(delete_group(), ErrorCode::group_id_not_found);
}

TEST_F(OffsetsTest, RecreatedTopicDoesNotInheritOffsets) {
  commit(orders, 5);
  topics.create("orders", 4);
  restart();
  EXPECT_EQ(offset(orders), -1);
  EXPECT_TRUE(shard.fetch({.group_id = "g"}, false, new_step()).topics.empty());
  expire();
  compact();
  EXPECT_TRUE(log.empty());
}

TEST_F(OffsetsTest, WithoutMembersEachOffsetExpiresByItsOwnAge) {
  commit(orders, 5);
  pass(days{3});
  commit(refunds, 6);
  pass(days{4});
  expire();
  EXPECT_EQ(offset(orders), -1);
  EXPECT_EQ(offset(refunds), 6);
  pass(days{3});
  expire();
  EXPECT_EQ(state(), "Dead");
}

TEST_F(OffsetsTest, SubscribedOffsetsLastUntilTheGroupHasBeenEmptyForTheRetention) {
  commit(orders, 5);
  commit(refunds, 6);
  const auto member = lasting_member();
  pass(days{8});
  expire();
  EXPECT_EQ(offset(refunds), -1);
  leave({member.member_id});
  pass(days{6});
  restart();
  expire();
  EXPECT_EQ(offset(orders), 5);
  pass(days{1});
  expire();
  EXPECT_EQ(offset(orders), -1);
}

TEST_F(OffsetsTest, CommitToALongEmptyGroupGetsTheWholeRetention) {
  leave({lasting_member().member_id});
  pass(days{6});
  commit(orders, 5);
  pass(days{6});
  expire();
  EXPECT_EQ(offset(orders), 5);
}

TEST_F(OffsetsTest, OpenTransactionHoldsExpiryOff) {
  commit(orders, 5);
  commit(orders, 9, {}, producer);
  pass(days{8});
  expire();
  shard.end_transaction(producer, false);
  EXPECT_EQ(offset(orders), 5);
}

TEST_F(OffsetsTest, WhatMembersUseCannotBeDeleted) {
  commit(orders, 5);
  commit(refunds, 6);
  lasting_member();
  EXPECT_EQ(delete_group(), ErrorCode::non_empty_group);
  std::vector<protocol::OffsetDeleteResponse::Topic> asked{{"orders", {{0}}}, {"refunds", {{0}}}};
  run([&](Step& step) { EXPECT_EQ(shard.delete_offsets("g", asked, step), ErrorCode::none); });
  EXPECT_EQ(asked[0].partitions[0].error_code, ErrorCode::group_subscribed_to_topic);
  EXPECT_EQ(offset(orders), 5);
  EXPECT_EQ(offset(refunds), -1);
}

TEST(GroupRecords, NewerVersionsAndTypesAreRefused) {
  const EncodedRecord record = encode_group_record(Keyed<TargetEpoch>{{"g"}, TargetEpoch{3}});
  EXPECT_EQ(record.key, std::string_view("\0\6\0\1g", 5));
  EXPECT_EQ(record.value, std::string_view("\0\0\0\0\0\3\0", 7));
  EXPECT_THAT([&] { decode_group_record(record.key, std::string_view("\0\1\0\0\0\3\0", 7)); },
              throws(ErrorKind::malformed));
  EXPECT_THAT([&] { decode_group_record(std::string_view("\0\77\0\1g", 5), record.value); },
              throws(ErrorKind::malformed));
}

}  // namespace
}  // namespace twinlog::engine
