#include "mirror/state/state_store.h"

namespace twinlog::mirror {

using protocol::ErrorCode;

Task<bool> StateStore::load() {
  const client::TopicLayout layout = co_await target_->describe_topic(partition_.topic);
  if (layout.error == ErrorCode::unknown_topic_or_partition) co_return false;
  client::throw_if_refused(layout.error, fmt::format("reading {} on {}", partition_.topic, target_->alias()));

  State loaded;
  const std::function<void(const records::Record&)> visit = [&](const records::Record& record) {
    try {
      loaded.load(record);
    } catch (const Error& failure) {
      throw Error("cannot read {} on {}: {}", partition_.topic, target_->alias(), failure.what());
    }
  };
  read_up_to_ = co_await client::read_to_end(*target_, partition_, Offset{}, visit);
  loaded.finish_loading();
  state_ = std::move(loaded);
  topic_id_ = layout.id;
  co_return true;
}

Task<bool> StateStore::follow() {
  const client::TopicLayout layout = co_await target_->describe_topic(partition_.topic);
  const bool replaced = layout.id.known() && topic_id_.known() && layout.id != topic_id_;
  if (replaced || layout.error == ErrorCode::unknown_topic_or_partition) {
    throw StateLost("{} on {} is gone", partition_.topic, target_->alias());
  }

  bool ordered = false;
  const std::function<void(const records::Record&)> visit = [&](const records::Record& record) {
    if (state_.follow(record)) ordered = true;
  };
  try {
    read_up_to_ = co_await client::read_to_end(*target_, partition_, read_up_to_, visit);
  } catch (const client::Refusal& refusal) {
    if (refusal.code() != ErrorCode::offset_out_of_range) throw;
    throw StateLost("{} on {} was cut short", partition_.topic, target_->alias());
  }
  co_return ordered;
}

Task<> StateStore::store() {
  while (writing_) co_await written_.wait();
  writing_ = true;
  std::exception_ptr failure;
  try {
    co_await write_changes();
  } catch (const Error&) {
    failure = std::current_exception();
  }
  writing_ = false;
  written_.notify();
  if (failure) std::rethrow_exception(failure);
}

Task<> StateStore::write_changes() {
  // What failed is repeated first, so that an outage gathers changes in the state and not in a queue.
  co_await client::append(*target_, partition_, unconfirmed_);
  unconfirmed_ = state_.take_changes();
  co_await client::append(*target_, partition_, unconfirmed_);
  unconfirmed_.clear();
}

}  // namespace twinlog::mirror
