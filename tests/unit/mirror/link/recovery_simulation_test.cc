// One link's real decisions, under seeded crashes, freezes, lost answers and writes that land late.

#include <gtest/gtest.h>

#include <list>
#include <random>

#include "mirror/link/producer_choice.h"
#include "mirror/pipeline/forwarder.h"
#include "mirror/pipeline/send_window.h"
#include "tests/unit/mirror/link/model_partition.h"

namespace twinlog::mirror {
namespace {

using testing::ModelPartition;
using Values = std::vector<std::int64_t>;

constexpr std::int64_t foreign = 1'000'000;  // Another writer's values begin here.
struct Conditions {
  Selection selection = Selection::committed;
  bool target_forgets = false;
  bool skips_recovery = false;  // A planted fault.
};

// A worker from one start of the link until the next, and what it has on the network.
struct Sending {
  LinkProgress progress;
  SendWindow window;
  SourceOffset fetched_to;
  std::deque<records::Batch> requests;
  std::deque<ModelPartition::Answer> answers;
  bool is_alive = true;  // If not, its requests still arrive.
};

class Simulation {
 public:
  Simulation(std::uint32_t seed, Conditions conditions) : random_(seed), conditions_(conditions) {
    while (source_.size() < 40) {
      const std::int64_t first = source_end_ + (one_in(4) ? 1 : 0);
      source_end_ = first + 1 + static_cast<std::int64_t>(random_() % 6);
      source_.push_back(testing::batch_at(testing::range(first, source_end_)));
    }
    start(nullptr);
    for (int step = 0; step < 400; ++step) {
      disturb();
      work(*std::next(sendings_.begin(),
                      static_cast<std::ptrdiff_t>(one_in(3) ? random_() % sendings_.size() : 0)));
    }
    while (progress().position.source.value < source_end_) work(sendings_.front());
    for (Sending& sending : sendings_) {
      while (!sending.requests.empty()) deliver(sending);
    }
  }

  [[nodiscard]] const LinkProgress& progress() const { return sendings_.front().progress; }
  [[nodiscard]] Values written() const { return values_in(source_); }
  [[nodiscard]] Values target() const { return values_in(target_.log); }
  [[nodiscard]] Values copied() const {
    Values values = target();
    std::erase_if(values, [](std::int64_t value) { return value >= foreign; });
    return values;
  }

 private:
  static Values values_in(const std::vector<records::Batch>& log) {
    Values values;
    for (const records::Batch& batch : log)
      std::ranges::copy(testing::values_of(batch), std::back_inserter(values));
    return values;
  }

  bool one_in(std::uint32_t chances) { return random_() % chances == 0; }

  Forwarded read(SourceOffset from, std::size_t most_batches) const {
    std::vector<records::Batch> batches;
    for (const records::Batch& batch : source_) {
      if (batch.header().end_offset() > on_wire(from) && batches.size() < most_batches)
        batches.push_back(batch);
    }
    return forward(testing::fetched(batches), from, {RecordEditor{{}, "t"}});
  }

  void start(const LinkProgress* from) {
    const PartitionOffsets offsets{.source_start = SourceOffset{0},
                                   .source_end = SourceOffset{source_end_},
                                   .target_start = TargetOffset{0},
                                   .target_end = TargetOffset{target_.end().value}};
    StartPosition placed = place({.progress = from}, offsets, StartAt::earliest);
    LinkPosition& position = placed.progress.position;
    TailReport tail{.sequence_holds = !conditions_.skips_recovery};
    if (!position.resolved && !conditions_.skips_recovery) {
      TailMatcher matcher{placed.progress};
      for (const records::Batch& batch : target_.log) matcher.add_target(batch);
      for (PendingBatch& pending : read(position.source, source_.size()).pending_batches)
        matcher.add_source(std::move(pending));
      matcher.match();
      tail = matcher.report();
    }
    const bool has_lost_patience = from != nullptr && position.source == stuck_at_ && ++starts_there_ > 20;
    if (std::exchange(stuck_at_, position.source) != position.source || has_lost_patience) starts_there_ = 0;
    const records::ProducerStamp fresh{ProducerId{next_producer_++}, ProducerEpoch{0}, Sequence{0}};
    position.producer =
        choose_producer(placed, tail, conditions_.selection, has_lost_patience).value_or(fresh);
    position.selection = conditions_.selection;
    position.resolved = false;
    stored_ = placed.progress;
    sendings_.push_front({placed.progress, SendWindow{position.producer}, position.source});
    if (sendings_.size() > 4) sendings_.pop_back();
  }

  void disturb() {
    if (one_in(10)) stored_ = progress();
    if (one_in(20)) target_.most_records = 1 + static_cast<std::int32_t>(random_() % 8);
    if (one_in(30)) target_.append(testing::batch_at({foreign}));
    if (one_in(30) && conditions_.target_forgets) target_.forget_producers();
    if (!one_in(25)) return;
    Sending& last = sendings_.front();
    const bool connection_broke = one_in(3);
    last.is_alive = !connection_broke && one_in(2);  // It was only frozen.
    start(connection_broke ? &last.progress : &stored_);
  }

  void deliver(Sending& sending) {
    sending.answers.push_back(target_.append(sending.requests.front()));
    sending.requests.pop_front();
  }

  void work(Sending& sending) {
    now_ += Duration{1};  // So that the target is late now and then, and batches are joined.
    if (!sending.requests.empty() && one_in(2)) deliver(sending);
    if (!sending.is_alive) return;
    SendWindow& window = sending.window;
    if (one_in(4) && !window.is_ending()) {
      Forwarded forwarded = read(sending.fetched_to, 3);
      for (PendingBatch& pending : forwarded.pending_batches) window.push(std::move(pending), now_);
      sending.fetched_to = forwarded.next;
    }
    if (const records::Batch* batch = window.send(now_))
      sending.requests.emplace_back(Bytes{std::string{batch->bytes().view()}});
    if (!sending.answers.empty() && one_in(2)) take_answer(sending);
    const auto stop = window.ended();
    if (!stop) return;
    sending.is_alive = false;
    sending.progress.position.resolved = stop->resolved;
    if (&sending == &sendings_.front()) start(&sending.progress);
  }

  void take_answer(Sending& sending) const {
    const auto [error, base] = sending.answers.front();
    sending.answers.pop_front();
    if (error != protocol::ErrorCode::none) return sending.window.refused(error, {});
    for (const Run& run : sending.window.accepted(TargetOffset{base.value}, now_)) sending.progress.add(run);
  }

  std::mt19937 random_;
  Conditions conditions_;
  Instant now_;
  std::vector<records::Batch> source_;
  std::int64_t source_end_ = 0;
  ModelPartition target_;
  LinkProgress stored_;
  std::list<Sending> sendings_;  // The first holds the link.
  std::int64_t next_producer_ = 1;
  SourceOffset stuck_at_;
  int starts_there_ = 0;
};

constexpr std::uint32_t seeds = 300;

// A reader that is moved to the target misses nothing.
void expect_translations_lead_to_their_records(const Simulation& simulation) {
  const Values target = simulation.target();
  for (const std::int64_t value : simulation.written()) {
    const Translation place = simulation.progress().translate(SourceOffset{value});
    ASSERT_EQ(target.at(static_cast<std::size_t>(place.offset.value)), value);
  }
}

TEST(RecoverySimulation, AnOrdinaryTopicIsCopiedExactlyOnce) {
  for (std::uint32_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const Simulation simulation{seed, {}};
    EXPECT_EQ(simulation.copied(), simulation.written());
    expect_translations_lead_to_their_records(simulation);
  }
}

TEST(RecoverySimulation, WhereSequencesCannotBeTrustedNothingIsLost) {
  for (std::uint32_t seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    expect_translations_lead_to_their_records({seed, {.selection = Selection::unstable}});
    expect_translations_lead_to_their_records({seed, {.target_forgets = true}});
  }
}

TEST(RecoverySimulation, WouldNoticeALinkThatDoesNotRecover) {
  const Simulation simulation{0, {.skips_recovery = true}};
  EXPECT_GT(simulation.copied().size(), simulation.written().size());
}

}  // namespace
}  // namespace twinlog::mirror
