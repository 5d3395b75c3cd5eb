#include "mirror/worker/committer.h"

#include "common/base/log.h"
#include "common/io/loop.h"

namespace twinlog::mirror {
namespace {

constexpr Duration shortest_interval{250};
constexpr Duration longest_interval{5000};
constexpr Duration idle_interval{1000};
// Nothing is sent during a commit, so a transaction stays open this many times as long as one takes.
constexpr int open_per_commit = 4;

}  // namespace

Committer::Committer(FlowContext& flow, PipelineContext& context, Links& links, std::string transactional_id)
    : context_(&context),
      flow_(&flow),
      transaction_(&context.transaction.value()),
      links_(&links),
      transactional_id_(std::move(transactional_id)),
      interval_(shortest_interval) {}

Task<bool> Committer::step() {
  try {
    if (transaction_->is_abortable()) {
      co_await start_afresh();
    } else {
      co_await stay_open();
      co_await commit();
    }
  } catch (const Error& failure) {
    transaction_->mark_abortable(failure.what());
    ended_.notify();
    throw;
  }
  co_return true;
}

Task<> Committer::store() {
  const std::int64_t wanted = awaited_ = taken_ + 1;
  const std::int64_t fresh_starts = fresh_starts_;
  context_->needs_committer.notify();
  while (committed_ < wanted && !transaction_->is_abortable() && fresh_starts_ == fresh_starts)
    co_await ended_.wait();
  if (committed_ < wanted || fresh_starts_ != fresh_starts)
    throw Error(ErrorKind::retriable, "its transaction did not commit: {}", transaction_->abort_reason());
}

Task<> Committer::start_afresh() {
  ended_.notify();
  co_await links_->pause();
  while (flow_->journal().slots().empty()) co_await context_->needs_committer.wait();
  log::debug("{}: starts a new producer epoch, because {}", flow_->settings.name(),
             transaction_->abort_reason());
  // This ends the last transaction, so what is read next is final.
  const auto producer = co_await client::init_transactions(flow_->target, transactional_id_,
                                                           flow_->settings.transaction_timeout);
  co_await flow_->store.follow();
  flow_->journal().roll_back();
  transaction_->begin(producer);
  ++fresh_starts_;
  links_->resume();
}

Task<> Committer::stay_open() {
  Instant due = steady_now() + idle_interval;
  while (!transaction_->is_abortable() && awaited_ <= taken_ && steady_now() < due) {
    if (transaction_->wanted().empty()) {
      co_await context_->needs_committer.wait_until(due);
      continue;
    }
    const bool was_empty = transaction_->is_empty();
    co_await add_wanted();
    if (was_empty) due = steady_now() + interval_;
    context_->may_send.notify();
    co_await io::yield();
  }
}

Task<> Committer::add_wanted() {
  const std::set<TopicPartition> wanted = transaction_->wanted();
  const auto refused = co_await client::add_to_transaction(flow_->target, transaction_->producer(), wanted);
  if (refused.empty()) transaction_->added(wanted);
  for (const auto& [target, code] : refused) transaction_->refused(target, code);
}

Task<> Committer::commit() {
  if (transaction_->is_abortable()) co_return;
  if (transaction_->is_empty() && !flow_->journal().has_changed_progress()) {
    committed_ = ++taken_;
    ended_.notify();
    co_return;
  }
  const Instant began = steady_now();
  transaction_->close_to_writes();
  const std::set<TopicPartition> state{flow_->store.partition()};
  const auto refused = co_await client::add_to_transaction(flow_->target, transaction_->producer(), state);
  if (!refused.empty())
    throw client::kafka_error(refused.begin()->second,
                              "adding " + state.begin()->topic + " to a transaction");
  while (!transaction_->is_drained() && !transaction_->is_abortable())
    co_await context_->needs_committer.wait();
  if (transaction_->is_abortable()) co_return;

  // With nothing in flight, the progress tells of exactly what the transaction holds.
  const std::int64_t number = ++taken_;
  const std::vector<client::Message> all_progress = flow_->store.take_link_progress();
  const Offset last_batch = co_await write(all_progress);
  if (transaction_->is_abortable()) co_return;
  co_await client::commit_transaction(flow_->target, transaction_->producer());
  transaction_->committed();
  links_->note_commit();
  context_->may_send.notify();
  co_await flow_->store.follow_past(last_batch);
  committed_ = number;
  ended_.notify();
  const Duration longest = std::min(longest_interval, flow_->settings.transaction_timeout / 2);
  interval_ = std::min(
      std::max(std::chrono::ceil<Duration>(steady_now() - began) * open_per_commit, shortest_interval),
      longest);
}

Task<Offset> Committer::write(std::span<const client::Message> messages) {
  const TopicPartition& partition = flow_->store.partition();
  const Offset known_end = flow_->store.read_to();
  Offset last_batch;
  while (!messages.empty()) {
    records::Batch batch = client::take_batch(messages);
    records::BatchHeader header = batch.header();
    header.producer = transaction_->stamp(partition, header.record_count);
    header.transactional = true;
    batch.rewrite_header(header);
    last_batch = co_await client::produce(flow_->target, partition, batch, transactional_id_);
    // A coordinator that has lost records gives out an epoch again, whose earlier batches the topic still
    // has.
    if (last_batch < known_end)
      throw Error(ErrorKind::retriable, "{} took the progress for a duplicate of offset {}", partition.topic,
                  last_batch.value);
  }
  co_return last_batch;
}

}  // namespace twinlog::mirror
