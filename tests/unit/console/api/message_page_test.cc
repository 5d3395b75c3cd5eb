#include "console/api/message_page.h"

#include <gmock/gmock.h>

namespace twinlog::console {
namespace {

using testing::ElementsAre;
using Keeps = MessagePage::Keeps;

OffsetSpan span(std::int64_t from, std::int64_t to) { return {Offset{from}, Offset{to}}; }

// A message for each time, from the offset `first` on.
MessagePage page_of(Keeps keeps, std::size_t limit, std::int32_t partition, std::int64_t first,
                    const std::vector<int>& times, std::string_view value = "") {
  MessagePage page{keeps, limit, partition, span(first, first + std::ssize(times))};
  for (const int time : times)
    page.add(
        {partition, {.offset = Offset{first++}, .timestamp = Timestamp{Duration{time}}, .value = value}});
  return page;
}

std::vector<std::string> places_in(const MessagePage& page) {
  std::vector<std::string> places;
  for (const ShownMessage& message : page.messages())
    places.push_back(std::to_string(message.partition) + "@" + std::to_string(message.offset.value));
  return places;
}

TEST(MessagePage, KeepsTheNewestOfAllPartitionsAndSaysWhereEachGoesOn) {
  MessagePage page = page_of(Keeps::newest, 3, 0, 10, {1, 4, 6});
  page.merge(page_of(Keeps::newest, 3, 1, 0, {2, 5}));
  page.merge(page_of(Keeps::newest, 3, 2, 7, {3}));
  EXPECT_THAT(places_in(page), ElementsAre("0@11", "1@1", "0@12"));
  EXPECT_EQ(page.spans(),
            (std::map<std::int32_t, OffsetSpan>{{0, span(11, 13)}, {1, span(1, 2)}, {2, span(8, 8)}}));
}

TEST(MessagePage, KeepsTheOldestLikewise) {
  MessagePage page = page_of(Keeps::oldest, 3, 0, 10, {1, 4, 6});
  page.merge(page_of(Keeps::oldest, 3, 1, 0, {2, 5}));
  EXPECT_THAT(places_in(page), ElementsAre("0@10", "1@0", "0@11"));
  EXPECT_EQ(page.spans(), (std::map<std::int32_t, OffsetSpan>{{0, span(10, 12)}, {1, span(0, 1)}}));
}

TEST(MessagePage, APartitionKeepsItsOrderWhenItsTimesFall) {
  MessagePage page = page_of(Keeps::newest, 4, 0, 2, {2, 1});
  page.merge(page_of(Keeps::newest, 4, 0, 0, {9, 8}));
  page.merge(page_of(Keeps::newest, 4, 1, 0, {10}));
  EXPECT_THAT(places_in(page), ElementsAre("0@1", "0@2", "0@3", "1@0"));
  EXPECT_EQ(page.spans().at(0), span(1, 4));
}

TEST(MessagePage, LargeValuesAreCutAndFillItEarly) {
  const std::string value(1 << 20, 'x');
  const MessagePage page = page_of(Keeps::newest, 200, 0, 0, std::vector<int>(40), value);
  EXPECT_TRUE(page.is_full());
  EXPECT_EQ(page.spans().at(0), span(25, 40));
  EXPECT_EQ(page.messages().back().value.value_or("").size(), ShownMessage::most_bytes_of_a_field);
  EXPECT_EQ(page.messages().back().value_bytes, value.size());
}

TEST(MessagePage, ASearchLooksInEveryPartWithoutRegardToCase) {
  const records::Record record{.key = "Key", .value = "caf\xc3\xa9 Order", .headers = {{"trace", "AbC"}}};
  for (const char* text : {"", "kEY", "order", "\xc3\xa9", "TRACE", "abc"})
    EXPECT_TRUE(mentions(record, text)) << text;
  EXPECT_FALSE(mentions(record, "orders"));
  EXPECT_FALSE(mentions({}, "a"));
}

}  // namespace
}  // namespace twinlog::console
