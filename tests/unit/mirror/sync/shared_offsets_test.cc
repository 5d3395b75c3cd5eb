#include "mirror/sync/shared_offsets.h"

#include <gmock/gmock.h>

#include <random>

namespace twinlog::mirror {
namespace {

LinkProgress empty_link() {
  return {{.source = SourceOffset{0}, .target = TargetOffset{0}, .checked = TargetOffset{0}}};
}

TEST(SharedOffsets, AGroupGoesToItsFirstUnreadRecordOfAnySource) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random{seed};
    std::array links{empty_link(), empty_link(), empty_link()};
    std::vector<std::pair<std::size_t, SourceOffset>> hub;
    for (int count = 0; count < 30; ++count) {
      const std::size_t writer = random() % links.size();
      hub.emplace_back(writer, links.at(writer).position.source);
      links.at(writer).add({hub.back().second, TargetOffset{count}, 1});
    }
    std::array<SourceOffset, 3> read_to;
    for (std::size_t index = 0; index < links.size(); ++index) {
      links.at(index).position.checked = links.at(index).position.others_end = TargetOffset{std::ssize(hub)};
      const auto copied = static_cast<unsigned>(links.at(index).position.source.value);
      read_to.at(index) =
          SourceOffset{random() % 2 == 0 ? copied : static_cast<std::int64_t>(random() % (copied + 1))};
    }
    const auto start = static_cast<std::int64_t>(random() % 10);
    const auto unread = std::find_if(hub.begin() + start, hub.end(), [&](const auto& record) {
      return record.second >= read_to.at(record.first);
    });

    const SharedPartition shared{.siblings = {{"1", {}, links[1]}, {"2", {}, links[2]}}};
    const SiblingOffset offset_in = [&](const OtherLink& link) { return read_to.at(std::stoul(link.alias)); };
    const Translation translated =
        translate_shared(links[0], read_to[0], shared, offset_in, TargetOffset{start});
    EXPECT_EQ(translated, (Translation{TargetOffset{unread - hub.begin()}, unread == hub.end()}))
        << "seed " << seed;
  }
}

TEST(SharedOffsets, ASiblingsUnstoredCopiesAreNotPassed) {
  LinkProgress own = empty_link();
  LinkProgress sibling = empty_link();
  sibling.add({SourceOffset{0}, TargetOffset{0}, 5});
  own.add({SourceOffset{0}, TargetOffset{8}, 5});
  own.position.checked = own.position.target;
  own.position.others_end = TargetOffset{8};
  const SharedPartition shared{.siblings = {{"C", {}, sibling}}};
  const SiblingOffset all = [](const OtherLink&) { return SourceOffset{5}; };
  EXPECT_EQ(translate_shared(own, SourceOffset{5}, shared, all, TargetOffset{0}),
            (Translation{TargetOffset{5}, false}));
}

TEST(SharedOffsets, BothWaysTheTargetsOwnRecordsCountAsReadOnlyThroughTheirCopies) {
  // A holds a0-a4 and then b0-b4. B holds b0-b4 and then a0-a4.
  LinkProgress out = empty_link();
  LinkProgress back = empty_link();
  out.add({SourceOffset{0}, TargetOffset{5}, 5});
  back.add({SourceOffset{0}, TargetOffset{5}, 5});
  out.position.source = back.position.source = SourceOffset{10};
  const SharedPartition shared{.opposite = OtherLink{"B", {}, back}, .is_two_way = true};
  const auto translate = [&](std::int64_t offset) {
    return translate_shared(out, SourceOffset{offset}, shared, {}, TargetOffset{0});
  };
  EXPECT_EQ(translate(5), (Translation{TargetOffset{0}, false}));
  EXPECT_EQ(translate(7), (Translation{TargetOffset{2}, false}));
  EXPECT_EQ(translate(10), (Translation{TargetOffset{10}, true}));
}

}  // namespace
}  // namespace twinlog::mirror
