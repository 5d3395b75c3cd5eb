#include "mirror/ops/commands/delivery.h"

#include "common/base/log.h"
#include "common/client/transactions.h"
#include "common/io/loop.h"
#include "mirror/sync/internal_settings.h"
#include "mirror/sync/jobs.h"
#include "mirror/sync/topic_creation.h"

namespace twinlog::mirror {
namespace {

std::vector<Claim> holders_in(const State& state) {
  std::vector<Claim> holders;
  holders.reserve(slot_count);
  for (std::int32_t number = 0; number < slot_count; ++number) holders.push_back(state.holder(Slot{number}));
  return holders;
}

// With those of `earlier` whose slots were taken from them: they write until they have read that.
std::vector<Claim> writers_in(const State& state, const std::vector<Claim>& earlier) {
  std::vector<Claim> writers = holders_in(state);
  for (std::int32_t number = 0; const Claim& before : earlier) {
    const Claim& now = state.holder(Slot{number++});
    if (now.generation.value == before.generation.value + 1 && !now.is_free() && now.worker != before.worker)
      writers.push_back(before);
  }
  return writers;
}

// Each one's transactional id, by name.
std::map<std::string, std::string> silent_workers(const State& state, const std::vector<Claim>& earlier,
                                                  Offset commands_end) {
  std::map<std::string, std::string> silent;
  for (const Claim& holder : writers_in(state, earlier)) {
    const Acknowledgement* acknowledgement = find_in(state.commands().acknowledgements, holder.worker);
    const bool has_acknowledged = acknowledgement != nullptr && acknowledgement->worker == holder.claimant &&
                                  acknowledgement->commands_end >= commands_end;
    if (!holder.is_free() && !has_acknowledged) silent[holder.worker] = holder.transactional_id;
  }
  return silent;
}

}  // namespace

Task<> store_commands(FlowContext& flow) {
  InternalTopic topic = state_topic_of(flow);
  const Job create = [&] { return as_job(topic.ensure()); };
  const Job write = [&] { return as_job(flow.store.store_notes()); };
  const Job read = [&] { return flow.store.refresh(); };
  const Job mend = [&] { return as_job(flow.store.rewrite_overwritten()); };
  co_await with_retries(create);
  co_await try_once(flow.settings.name() + ": its state is not safe", as_job(repair_internal_settings(flow)));
  // Its records count as decided at this reading.
  co_await with_retries(read);
  co_await with_retries(mend);
  co_await with_retries(write);
  co_await with_retries(read);
}

Task<std::vector<std::string>> await_workers(FlowContext& flow) {
  constexpr Duration pause{50};
  constexpr Duration usual_delay{2000};
  const Offset commands_end = flow.state().commands().end;
  const Instant began = steady_now();
  const std::vector<Claim> holders = holders_in(flow.state());
  bool has_told = false;
  auto silent = silent_workers(flow.state(), holders, commands_end);
  while (!silent.empty() && steady_now() - began < flow.settings.session_timeout) {
    if (steady_now() - began > usual_delay && !std::exchange(has_told, true)) {
      log::info("{}: the worker {} does not respond, so it gets {} s to stop by itself", flow.settings.name(),
                silent.begin()->first, flow.settings.session_timeout.count() / 1000);
    }
    co_await io::sleep_for(pause);
    co_await flow.store.follow();
    silent = silent_workers(flow.state(), holders, commands_end);
  }
  std::vector<std::string> names;
  for (const auto& [name, transactional_id] : silent) {
    names.push_back(name);
    if (!transactional_id.empty())
      co_await client::init_transactions(flow.target, transactional_id, flow.settings.transaction_timeout);
  }
  co_await flow.store.follow();
  co_return names;
}

}  // namespace twinlog::mirror
