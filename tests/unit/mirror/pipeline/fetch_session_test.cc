#include "mirror/pipeline/fetch_session.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace twinlog::mirror {
namespace {

using protocol::ErrorCode;

struct Session : ::testing::Test {
  // "id/epoch", and then +N for a partition that is named and -N for one that is forgotten.
  std::string ask(std::optional<std::int32_t> without_room = {}, bool is_wanted = true) {
    protocol::FetchRequest request;
    session.begin(request, is_wanted);
    std::string text = fmt::format("{}/{}", request.session_id, request.session_epoch);
    for (BatchLink& link : links) {
      const std::int32_t partition = link.assignment.source.partition;
      if (partition == without_room) {
        session.leave_out(link, request);
      } else if (session.include(link)) {
        text += fmt::format(" +{}", partition);
      }
    }
    for (const auto& topic : request.forgotten_topics_data)
      text += fmt::format(" -{}", topic.partitions.at(0));
    return text;
  }

  static BatchLink link_of(std::int32_t partition) {
    return {.assignment = {.source = {"t", partition}},
            .rules = {RecordEditor{{}, "t"}},
            .window = SendWindow{{}},
            .fetch_offset = SourceOffset{0}};
  }

  FetchSession session;
  std::vector<BatchLink> links{link_of(0), link_of(1)};
};

TEST_F(Session, OnlyChangesAreNamed) {
  EXPECT_EQ(ask(), "0/0 +0 +1");
  EXPECT_TRUE(session.take_response({.session_id = 7}));
  links[1].fetch_offset = SourceOffset{5};
  for (const auto& [without_room, expected] :
       {std::pair{-1, "7/1 +1"}, {0, "7/2 -0"}, {0, "7/3"}, {-1, "7/4 +0"}}) {
    EXPECT_EQ(ask(without_room), expected);
    EXPECT_TRUE(session.take_response({.session_id = 7}));
  }
  EXPECT_EQ(ask({}, false), "7/-1 +0 +1");
  session.take_response({});
  EXPECT_EQ(ask(), "0/0 +0 +1");
}

TEST_F(Session, ARefusedOrLostSessionMeansAFullRequest) {
  ask();
  EXPECT_TRUE(session.take_response({}));
  EXPECT_EQ(ask(), "0/0 +0 +1");
  session.take_response({.session_id = 7});
  ask();
  EXPECT_FALSE(session.take_response({.error_code = ErrorCode::invalid_fetch_session_epoch}));
  EXPECT_EQ(ask(), "7/0 +0 +1");
  session.take_response({.session_id = 8});
  ask();
  EXPECT_FALSE(session.take_response({.error_code = ErrorCode::fetch_session_id_not_found}));
  EXPECT_EQ(ask(), "0/0 +0 +1");
}

TEST_F(Session, AChangeOfLinksDuringARequestOutlastsItsAnswer) {
  ask();
  session.start_over();
  session.take_response({.session_id = 7});
  EXPECT_EQ(ask(0), "7/0 +1");
  session.take_response({.session_id = 8});
  EXPECT_EQ(ask(), "8/1 +0");
}

}  // namespace
}  // namespace twinlog::mirror
