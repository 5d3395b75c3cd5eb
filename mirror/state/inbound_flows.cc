#include "mirror/state/inbound_flows.h"

#include "common/io/loop.h"
#include "mirror/state/mm2_status.h"

namespace twinlog::mirror {

Task<> InboundFlows::read_as_of(Instant time, std::string expected) {
  if (as_of_ >= time) co_return;

  const auto lock = co_await reading_.lock();
  if (as_of_ >= time) co_return;
  const Instant began = steady_now();
  client::TopicLayouts topics = co_await site_->describe_all();
  if (!expected.empty() && !topics.contains(state_topic(expected))) {
    const client::TopicLayout layout = co_await site_->describe_topic(state_topic(expected));
    if (layout.error != protocol::ErrorCode::unknown_topic_or_partition)
      topics[state_topic(expected)] = layout;
  }
  std::erase_if(flows_, [&](const auto& entry) { return !topics.contains(state_topic(entry.first)); });
  std::vector<Task<>> reads;
  for (const auto& [name, layout] : topics) {
    const std::optional<std::string> alias = state_topic_alias(name);
    if (!alias || alias == left_out_) continue;
    Flow& flow = flows_[*alias];
    const bool is_recreated =
        flow.store && flow.store->topic_id().known() && flow.store->topic_id() != layout.id;
    if (is_recreated) as_of_ = Instant::min();
    if (!flow.store || is_recreated) flow.store = std::make_unique<StateStore>(*site_, *alias);
    reads.push_back(read(flow));
  }
  co_await io::all_of(std::move(reads));
  mm2_targets_ = co_await find_mm2_targets(*site_, opposite_, topics);
  as_of_ = began;
}

std::string InboundFlows::explain_unreadable(std::string_view ignored) const {
  for (const auto& [alias, flow] : flows_) {
    if (flow.failure.empty() || alias == ignored) continue;
    return fmt::format(
        "the copies that {0}->{1} has made cannot be told from other records ({2}); grant READ on {3} at {1}",
        alias, site_->alias(), flow.failure, state_topic(alias));
  }
  return {};
}

Task<> InboundFlows::read(Flow& flow) {
  try {
    co_await flow.store->refresh();
    flow.failure.clear();
  } catch (const Error& failure) {
    if (failure.is(ErrorKind::state_lost)) {
      flow.store.reset();
      as_of_ = Instant::min();  // Until it is read again, its copies would look like anyone's records.
    }
    if (client::is_retriable(failure)) throw;
    flow.failure = failure.what();
  }
}

}  // namespace twinlog::mirror
