#include "mirror/state/state.h"

#include <gmock/gmock.h>

#include "mirror/state/mm2_formats.h"

namespace twinlog::mirror {
namespace {

using Log = std::vector<client::Message>;

const TopicPartition orders{"orders", 2};

std::string hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::string hex(const client::Message& message) {
  return hex(message.key) + ' ' + hex(message.value.value_or(""));
}

State load(const Log& log) {
  State state;
  std::int64_t offset = 0;
  for (const client::Message& message : log) state.load({Offset{offset++}, {}, message.key, message.value});
  state.finish_loading();
  return state;
}

void store(State& state, Log& log) { std::ranges::move(state.take_changes(), std::back_inserter(log)); }

// Each run is one record after a marker, so source offset 2n lies at target offset n.
void add_runs(State& state, std::int64_t first, std::int64_t end) {
  for (; first < end; ++first)
    state.edit_ledger(orders).add({SourceOffset{2 * first}, TargetOffset{first}, 1});
}

TEST(State, AnyLeadingPartOfTheLogLoadsAsAConsistentLedger) {
  State state;
  Log log;
  add_runs(state, 0, 700);
  store(state, log);
  state.edit_ledger(orders).rewind(SourceOffset{600}, TargetOffset{300});
  store(state, log);
  add_runs(state, 300, 1100);
  state.edit_ledger(orders).map.trim(TargetOffset{280});
  store(state, log);

  std::int64_t last_end = 0;
  for (std::size_t size = 0; size <= log.size(); ++size) {
    const State loaded = load({log.begin(), log.begin() + static_cast<std::ptrdiff_t>(size)});
    const Ledger* ledger = loaded.ledger(orders);
    if (ledger == nullptr) continue;
    last_end = ledger->progress.target.value;
    for (std::int64_t target = 280; target < last_end; target += 7) {
      ASSERT_EQ(ledger->translate(SourceOffset{(2 * target) - 1}), Translation{TargetOffset{target}}) << size;
    }
  }
  EXPECT_EQ(last_end, 1100);
}

TEST(State, AMissingChunkBecomesAHole) {
  State state;
  Log log;
  add_runs(state, 0, 700);
  store(state, log);
  log.erase(log.begin() + 1);
  const State loaded = load(log);
  EXPECT_EQ(loaded.ledger(orders)->translate(SourceOffset{600}), (Translation{TargetOffset{0}, false}));
  EXPECT_EQ(loaded.ledger(orders)->translate(SourceOffset{1300}), Translation{TargetOffset{650}});
}

TEST(State, AResetIsPendingUntilTheLedgerNamesIt) {
  State state = load({State::reset_message(orders, {SourceOffset{5}, "cluster"})});
  ASSERT_NE(state.pending_reset(orders), nullptr);
  state.edit_ledger(orders).progress.applied_reset = state.pending_reset(orders)->order;
  EXPECT_EQ(state.pending_reset(orders), nullptr);
}

TEST(State, WritesNothingThatIsUnchanged) {
  State state;
  Log log;
  state.set_our_commit({"g", orders}, {TargetOffset{4}});
  state.set_our_configs("t", {"retention.ms"});
  store(state, log);
  State loaded = load(log);
  loaded.set_our_commit({"g", orders}, {TargetOffset{4}});
  loaded.set_our_configs("t", {"retention.ms"});
  EXPECT_EQ(log.size(), 2);
  EXPECT_TRUE(loaded.take_changes().empty());
}

TEST(State, RefusesANewerFormat) {
  EXPECT_THAT([] { load({{std::string{"\0\2", 2}, "x"}}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("format 2")));
}

// These bytes are on users' clusters. A change to them needs a new format and a migration.
TEST(State, FormatOneStaysAsItIs) {
  State state;
  state.set_source_cluster("c");
  state.set_our_commit({"g", {"t", 1}}, {TargetOffset{4}});
  state.set_our_configs("t", {"k"});
  Ledger& ledger = state.edit_ledger({"s", 1});
  ledger.progress = {.source_cluster = "c",
                     .target_topic = "t",
                     .producer = {ProducerId{7}, ProducerEpoch{1}, Sequence{0}},
                     .selection = Selection::committed};
  ledger.add({SourceOffset{5}, TargetOffset{2}, 3});
  ledger.note_lost({SourceOffset{8}, SourceOffset{9}});
  ledger.note_epoch({LeaderEpoch{6}, SourceOffset{9}});
  Log log = state.take_changes();
  log.push_back(State::reset_message({"s", 1}, {SourceOffset{5}, "c"}));

  const std::string no_id(32, '0');
  const std::string none(16, 'f');
  std::vector<std::string> written;
  for (const client::Message& message : log) written.push_back(hex(message));
  EXPECT_THAT(written, testing::ElementsAre(
                           "000101010000000001000000000000000000 63",
                           "0001040274000000010267000000000000000000 0000000000000004" + none + "00",
                           "00010502740000000001000000000000000000 02026b",
                           "00010202730000000101000000000000000000 0263" + no_id + "0274" + no_id +
                               "0000000000000009"
                               "0000000000000005"
                               "0000000000000007"
                               "0001"
                               "00000003"
                               "0101" +
                               none + none +
                               "020000000000000008000000000000000900"
                               "0200000006000000000000000900"
                               "00" +
                               no_id + "0405020600",
                           "00010602730000000101000000000000000000 00000000000000050263" + no_id + "00"));
}

TEST(Mm2Formats, MatchMirrorMakerByteForByte) {
  EXPECT_EQ(hex(mm2::heartbeat("A", "B", Timestamp{Duration{1700000000000}})),
            "000141000142 00000000018bcfe56800");
  EXPECT_EQ(
      hex(mm2::to_message(mm2::Checkpoint{"g1", {"A.orders", 2}, SourceOffset{1050}, TargetOffset{901}, ""})),
      "000267310008412e6f726465727300000002 0000000000000000041a00000000000003850000");
  EXPECT_EQ(hex(mm2::to_message(mm2::OffsetSync{orders, SourceOffset{1000}, TargetOffset{900}})),
            "00066f726465727300000002 00000000000003e80000000000000384");
  EXPECT_EQ(mm2::position_key("MirrorSourceConnector", "A", orders),
            R"(["MirrorSourceConnector",{"cluster":"A","partition":2,"topic":"orders"}])");
  EXPECT_EQ(mm2::position_value(SourceOffset{1050}), R"({"offset":1049})");
}

TEST(Mm2Formats, KeysEscapeAliasesAsJacksonDoes) {
  EXPECT_EQ(mm2::position_key("c", "a/\"é", {"t", 0}),
            R"(["c",{"cluster":"a/\"é","partition":0,"topic":"t"}])");
}

TEST(Mm2Formats, OnlyARecordsOffsetIsAPosition) {
  EXPECT_EQ(mm2::read_position_value(R"({ "offset": 0 })"), SourceOffset{1});
  for (const char* value : {R"({"offset":-1})", "{}", "null", "[1]", "{"}) {
    EXPECT_EQ(mm2::read_position_value(value), std::nullopt) << value;
  }
}

}  // namespace
}  // namespace twinlog::mirror
