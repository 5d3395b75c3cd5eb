#include <gmock/gmock.h>

#include "mirror/state/commit_order.h"
#include "mirror/state/journal.h"
#include "mirror/state/mm2_formats.h"
#include "tests/unit/support/batches.h"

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
  for (const client::Message& message : log) state.apply({Offset{offset++}, {}, message.key, message.value});
  return state;
}

// A worker that has read the log and holds the slot of `orders`.
struct Writer {
  Writer(Log& shared, std::int64_t generation) : log(&shared), state(load(shared)) {
    journal.open(slot_of(orders), Generation{generation});
  }

  // Each run is one record after a marker, so source offset 2n lies at target offset n + shift.
  void add_runs(std::int64_t first, std::int64_t end, std::int64_t shift = 0) {
    for (; first < end; ++first)
      journal.edit_progress(orders).add({SourceOffset{2 * first}, TargetOffset{first + shift}, 1});
  }
  void store() {
    std::ranges::move(journal.take_notes(), std::back_inserter(*log));
    std::ranges::move(journal.take_link_progress(), std::back_inserter(*log));
  }

  Log* log;
  State state;
  Journal journal{state};
};

std::size_t live_keys(const Log& log) {
  std::map<std::string, bool> is_live;
  for (const client::Message& message : log) is_live[message.key] = message.value.has_value();
  return static_cast<std::size_t>(std::ranges::count_if(is_live, [](const auto& key) { return key.second; }));
}

TEST(State, AnyLeadingPartOfTheLogLoadsAsConsistentProgress) {
  Log log;
  Writer first{log, 1};
  first.add_runs(0, 700);
  first.store();
  Writer second{log, 2};
  second.journal.edit_progress(orders).rewind(SourceOffset{600}, TargetOffset{300});
  second.store();
  second.add_runs(300, 1100);
  second.journal.edit_progress(orders).map.trim(TargetOffset{280});
  second.store();

  std::int64_t last_end = 0;
  for (std::size_t size = 0; size <= log.size(); ++size) {
    const State loaded = load({log.begin(), log.begin() + static_cast<std::ptrdiff_t>(size)});
    const LinkProgress* progress = loaded.progress(orders);
    if (progress == nullptr) continue;
    last_end = progress->position.target.value;
    for (std::int64_t target = 280; target < last_end; target += 7) {
      ASSERT_EQ(progress->translate(SourceOffset{(2 * target) - 1}), Translation{TargetOffset{target}})
          << size;
    }
  }
  EXPECT_EQ(last_end, 1100);
  EXPECT_EQ(live_keys(log), 4);  // The progress, and chunks 1 to 3.
}

TEST(State, AWorkerThatWakesLateOverwritesNothing) {
  Log log;
  Writer frozen{log, 1};
  frozen.add_runs(0, 300);
  frozen.store();
  Writer successor{log, 2};
  successor.add_runs(300, 700);
  successor.store();
  frozen.add_runs(300, 900, 5000);
  frozen.store();

  const State loaded = load(log);
  EXPECT_EQ(loaded.progress(orders)->position.target, TargetOffset{700});
  EXPECT_EQ(loaded.progress(orders)->translate(SourceOffset{800}), Translation{TargetOffset{400}});
}

TEST(State, TheFirstClaimOfTheHighestGenerationHolds) {
  Log log;
  Writer writer{log, 1};
  const Claim winner{Generation{5}, Incarnation{2}, "second"};
  for (const Claim& claim :
       {Claim{Generation{4}, Incarnation{1}, "first"}, winner, Claim{Generation{5}, Incarnation{3}, "loser"},
        Claim{Generation{3}, Incarnation{4}, "late"}}) {
    writer.journal.claim(leader_slot, claim);
  }
  writer.store();
  Writer holder{log, 5};
  EXPECT_EQ(holder.state.holder(leader_slot), winner);
  holder.journal.drop_beaten_claims(leader_slot);
  holder.store();
  EXPECT_THAT(load(log).claims(leader_slot), ::testing::ElementsAre(winner));
}

TEST(State, ProgressIsCurrentOnceItsHolderHasStoredIt) {
  Log log;
  Writer first{log, 1};
  first.add_runs(0, 5);
  first.store();
  Writer second{log, 2};
  second.journal.claim(slot_of(orders), {Generation{2}, Incarnation{2}, "second"});
  second.store();
  EXPECT_EQ(load(log).current_progress(orders), nullptr);
  second.journal.edit_progress(orders);
  second.store();
  EXPECT_NE(load(log).current_progress(orders), nullptr);
}

TEST(State, AMissingChunkBecomesAHole) {
  Log log;
  Writer writer{log, 1};
  writer.add_runs(0, 700);
  writer.store();
  log.erase(log.begin() + 1);
  const State loaded = load(log);
  EXPECT_EQ(loaded.progress(orders)->translate(SourceOffset{600}), (Translation{TargetOffset{0}, false}));
  EXPECT_EQ(loaded.progress(orders)->translate(SourceOffset{1300}), Translation{TargetOffset{650}});
}

TEST(Journal, RollsBackToWhatTheTopicHolds) {
  Log log;
  Writer writer{log, 1};
  writer.add_runs(0, 5);
  writer.store();
  writer.state = load(log);
  writer.add_runs(5, 9);
  EXPECT_FALSE(writer.journal.take_link_progress().empty());
  writer.journal.roll_back();
  EXPECT_EQ(writer.journal.edit_progress(orders).position.target, TargetOffset{5});
}

TEST(Journal, AResetIsPendingUntilTheProgressNamesIt) {
  Log log;
  Writer command{log, 1};
  command.journal.note(state_record::reset(orders, {SourceOffset{5}, "cluster"}));
  command.store();
  Writer worker{log, 1};
  const Reset* reset = worker.journal.pending_reset(orders);
  ASSERT_NE(reset, nullptr);
  worker.journal.edit_progress(orders).position.applied_reset = reset->order;
  EXPECT_EQ(worker.journal.pending_reset(orders), nullptr);
}

TEST(Journal, WritesNothingThatIsUnchanged) {
  Log log;
  for (const std::int64_t generation : {1, 2}) {
    Writer writer{log, generation};
    writer.journal.set_our_commit({"g", orders}, {TargetOffset{4}});
    writer.journal.set_source_cluster("c");
    writer.store();
    EXPECT_EQ(log.size(), 2);
  }
}

TEST(CommitOrder, AnOpenTransactionHidesOnlyItself) {
  const auto written_by = [](std::int64_t producer, std::int64_t offset) {
    return testing::batch_at({offset}, {.transactional = true, .producer = {ProducerId{producer}}});
  };
  CommitOrder order;
  std::vector<std::int64_t> applied;
  for (const records::Batch& batch :
       {written_by(1, 0), written_by(2, 1), written_by(3, 2), testing::batch_at({3}),
        testing::marker_at(4, ProducerId{2}, false), testing::marker_at(5, ProducerId{3}, true)}) {
    for (const records::Batch& taken : order.take(batch)) applied.push_back(taken.header().base_offset.value);
  }
  EXPECT_THAT(applied, ::testing::ElementsAre(3, 2));
  EXPECT_TRUE(order.is_undecided(Offset{0}));
  EXPECT_FALSE(order.is_undecided(Offset{1}));
}

TEST(State, RefusesANewerFormat) {
  std::string key = stored::encode_key({stored::Kind::origin});
  key[1] = 3;
  EXPECT_THAT([&] { load({{key, "x"}}); }, ::testing::ThrowsMessage<Error>(::testing::HasSubstr("format 3")));
}

// These bytes are on users' clusters. A change to them needs a new format and a migration.
TEST(State, FormatOneStaysAsItIs) {
  Log log;
  Writer writer{log, 1};
  Journal& journal = writer.journal;
  journal.set_source_cluster("c");
  journal.set_our_commit({"g", {"t", 1}}, {TargetOffset{4}});
  journal.note(stored::message({stored::Kind::our_configs, {"t"}}, std::vector<std::string>{"k"}));
  journal.note(state_record::reset({"s", 1}, {SourceOffset{5}, "c"}));
  journal.claim(Slot{3}, {Generation{9}, Incarnation{2}, "w", "x"});
  journal.open(slot_of({"s", 1}), Generation{9});
  LinkProgress& progress = journal.edit_progress({"s", 1});
  progress.position = {.source_cluster = "c",
                       .target_topic = "t",
                       .producer = {ProducerId{7}, ProducerEpoch{1}, Sequence{0}},
                       .selection = Selection::committed,
                       .started_under = LeaderEpoch{4},
                       .skipped_count = 2};
  progress.add({SourceOffset{5}, TargetOffset{2}, 3});
  progress.note_lost({SourceOffset{8}, SourceOffset{9}});
  progress.note_epoch({LeaderEpoch{6}, SourceOffset{9}});
  writer.store();

  EXPECT_THAT(load(log).our_configs("t"), ::testing::ElementsAre("k"));

  const auto int64 = [](int number) { return fmt::format("{:016x}", number); };
  const auto key = [&](const std::string& start, int number, int generation) {
    return "0001" + start + int64(number) + int64(generation) + "00 ";
  };
  const std::string no_id(32, '0');
  const std::string none(16, 'f');
  const std::string position = "0263" + no_id + "0274" + no_id + int64(9) + int64(5) + int64(7) + "0001" +
                               "00000003" + "0101" + none + none + ("02" + int64(8) + int64(9) + "00") +
                               ("0200000006" + int64(9) + "00") + "00000004" + int64(1) + int64(2) + "00";
  std::vector<std::string> written;
  for (const client::Message& message : log) written.push_back(hex(message));
  EXPECT_THAT(written, ::testing::UnorderedElementsAre(
                           key("07010000000301", 2, 9) + "0277027800",
                           key("0602730000000101", 0, 0) + int64(5) + "0263" + no_id + "00",
                           key("0502740000000001", 0, 0) + "02026b",
                           key("040274000000010267", 0, 0) + int64(4) + none + "00",
                           key("01010000000001", 0, 0) + "63",
                           key("0202730000000101", 0, 9) + position + "01" + "0405020600"));
}

TEST(State, SlotsStayAsTheyAre) {
  EXPECT_EQ(slot_of({"orders", 0}), Slot{records::partition_for_key("orders", 64)});
  EXPECT_EQ(slot_of({"orders", 65}), Slot{(records::partition_for_key("orders", 64) + 1) % 64});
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
