#include "mirror/switches/step_log.h"

#include "mirror/sync/jobs.h"
#include "mirror/sync/preserved_offsets.h"

namespace twinlog::mirror {
namespace {

Task<> append_as_decided(client::Cluster& site, TopicPartition partition, Messages messages,
                         WriteVersion version) {
  const std::string header = version.encode();
  for (client::Message& message : messages) message.headers = {{WriteVersion::header, header}};
  const Job append = [&] { return as_job(client::append(site, partition, messages)); };
  co_await with_retries(append);
}

std::vector<Bytes> pack_step(const StepRecords& records, PieceName name, Offset reverse_read_to) {
  Messages messages = records.flow;
  for (const Bytes& piece : pack_messages(records.reverse)) {
    messages.push_back(state_record::undelivered(name, ReverseRecords{reverse_read_to, piece}));
    ++name.index;
  }
  return pack_messages(messages);
}

// Under offsets=preserve a copy takes applications' writes only while it is promoted.
Task<> reserve_switched_copies(FlowContext& flow, const State& state) {
  std::map<std::string, bool> reserves;
  for (const TopicPartition& source : state.links()) {
    if (!flow.preserves(source.topic) || !state.switches().switched.accepts(source.topic)) continue;
    reserves[state.progress(source)->position.target_topic] =
        state.commands().overrides.promotion(source.topic).stage != Promotion::Stage::done ||
        flow.topics.is_heartbeats(source.topic);
  }
  for (const auto& [copy, is_reserved] : reserves)
    co_await reserve_topic(flow.target_admin, copy, is_reserved);
}

}  // namespace

Task<> StepLog::write(Messages messages) {
  co_await client::append(store_->site(), store_->partition(), messages);
  co_await store_->follow();
}

Task<bool> StepLog::append(Step next, Messages pieces) {
  for (const Step& step : store_->state().switches().steps) {
    if (&step != &last()) pieces.push_back(state_record::no_step(step));
  }
  ++next.number.value;
  next.id = random_incarnation();
  const Job try_to_write = [&] {
    Messages messages = pieces;
    next.write = random_incarnation();
    messages.push_back(state_record::step(next));
    return as_job(write(std::move(messages)));
  };
  co_await with_retries(try_to_write);
  co_return last().id == next.id;
}

Task<bool> StepLog::append(Step next, const StepRecords& records, const StepRecords& undo,
                           Offset reverse_read_to) {
  next.decided = {store_->read_to(), std::max(wall_now(), next.undo_version().time + Duration{1})};
  next.author = self_;
  Messages pieces;
  const auto add = [&](const StepRecords& some, Timestamp time) {
    const std::vector<Bytes> packed = pack_step(some, {time, self_}, reverse_read_to);
    for (const Bytes& piece : packed)
      pieces.push_back(
          state_record::piece({next.decided.time, self_, static_cast<std::int32_t>(pieces.size())}, piece));
    return static_cast<std::int32_t>(packed.size());
  };
  next.record_pieces = add(records, next.decided.time);
  next.undo_pieces = add(undo, next.undo_version().time);
  return append(std::move(next), std::move(pieces));
}

Task<> StepLog::write_pieces(const Step& step, std::int32_t first, std::int32_t count, WriteVersion version) {
  Messages messages;
  for (std::int32_t index = first; index < first + count; ++index) {
    const Bytes* piece = find_in(store_->state().switches().pieces, {step.decided.time, step.author, index});
    if (piece == nullptr) co_return;  // Another process has ended the switch.
    add_messages(messages, unpack_messages(*piece));
  }
  co_await append_as_decided(store_->site(), store_->partition(), std::move(messages), version);
}

Task<> StepLog::carry_out() {
  const Step step = last();
  co_await write_pieces(step, 0, step.record_pieces, step.decided);
}

Task<bool> StepLog::end_switch(std::string failure) {
  Step step = last();
  step.holder = self_;
  if (!step.is_committed()) {
    step.event.result = Event::Result::failed;
    if (step.event.detail.empty()) step.event.detail = std::move(failure);
  }
  const bool has_taken_over = co_await append(step);
  if (!has_taken_over) co_return false;

  step = last();
  co_await write_pieces(step, 0, step.record_pieces, step.decided);
  co_await write_pieces(step, step.record_pieces, step.undo_pieces, step.undo_version());
  step.event.ended = wall_now();
  Messages event{state_record::event(step.event)};
  co_await append_as_decided(store_->site(), store_->partition(), std::move(event), step.undo_version());
  const Job follow = [this] { return as_job(store_->follow()); };
  co_await with_retries(follow);
  co_await reserve_switched_copies(*flow_, store_->state());

  Messages used;
  for (const auto& [name, piece] : store_->state().switches().pieces)
    used.push_back(state_record::piece(name, std::nullopt));
  step.holder = {};
  const bool has_ended = co_await append(step);
  if (has_ended)
    co_await try_once(flow_->settings.name() + ": cannot remove the steps of a switch",
                      as_job(write(std::move(used))));
  co_return has_ended;
}

std::string describe_abandoned(const Event& event, std::string_view ender) {
  return fmt::format("the command stopped responding, and {} {}", ender,
                     event.operation == Operation::replay
                         ? "ended it; what it wrote stays, and the next replay writes the rest"
                         : "undid it");
}

Task<> deliver_reverse_records(FlowContext& flow) {
  const std::map<PieceName, ReverseRecords> undelivered = flow.state().switches().undelivered;
  if (undelivered.empty()) co_return;
  const TopicPartition partition{state_topic(flow.settings.target_alias), 0};
  const client::TopicLayout layout = co_await flow.source_admin.describe_topic(partition.topic);
  for (const auto& [name, records] : undelivered) {
    const WriteVersion version{records.read_to, name.time};
    // Without that state there is no reverse flow, and the next `reverse` plans it afresh.
    if (layout.error != protocol::ErrorCode::unknown_topic_or_partition)
      co_await append_as_decided(flow.source_admin, partition, unpack_messages(records.piece), version);
    flow.journal().note(state_record::undelivered(name, std::nullopt));
  }
  const Job store = [&flow] { return as_job(flow.store.store_notes()); };
  co_await with_retries(store);
  co_await flow.store.follow();
}

}  // namespace twinlog::mirror
