#include "mirror/pipeline/memory_budget.h"

#include <algorithm>

namespace twinlog::mirror {

MemoryBudget::AccountPointer MemoryBudget::open_account(Use use, Duration round_trip) {
  constexpr Duration least_timeout{1000};
  return accounts_.emplace_back(std::make_shared<Account>(Account{use, least_timeout + (4 * round_trip)}));
}

MemoryBudget::Share MemoryBudget::take(const AccountPointer& account, std::size_t bytes, Instant now) {
  if (account->bytes == 0) account->note_progress(now);
  account->bytes += bytes;
  return {nullptr, [account, bytes, freed = freed_](const void*) {
            account->bytes -= bytes;
            freed->notify();
          }};
}

void MemoryBudget::review(Instant now) {
  std::size_t stalled = 0;
  std::size_t targets = 0;
  std::size_t busy_targets = 0;
  used_ = used_by_responses_ = 0;
  for (const AccountPointer& account : accounts_) {
    account->is_stalled =
        account->use != Use::encoding && account->bytes > 0 && now - account->active > account->timeout;
    const bool is_busy = account->bytes > 0 && !account->is_stalled;
    (account->is_stalled ? stalled : used_) += account->bytes;
    if (account->use == Use::response && is_busy) used_by_responses_ += account->bytes;
    if (account->use == Use::pending_batches) ++targets;
    if (account->use == Use::pending_batches && is_busy) ++busy_targets;
  }
  available_ = std::max(limit_ - std::min(stalled, limit_), limit_ / 4);
  target_allowance_ = targets > 1 ? available_ / (std::max<std::size_t>(busy_targets, 1) + 1) : limit_;
}

bool MemoryBudget::admits(Use use, std::size_t bytes) const {
  if (use == Use::response && reservation_waits_) return false;
  const std::size_t coming_back = use == Use::response ? used_ : used_ - used_by_responses_;
  return coming_back == 0 || used_ + bytes <= available_;
}

Task<> MemoryBudget::wait_for_room(Use use, std::size_t bytes) {
  constexpr Duration review_interval{100};  // An account stalls without any event.
  for (review(steady_now()); !admits(use, bytes); review(steady_now()))
    co_await freed_->wait_for(review_interval);
}

Task<MemoryBudget::Share> MemoryBudget::admit_response(AccountPointer account, std::size_t bytes) {
  const auto turn = co_await admitting_.lock();
  co_await wait_for_room(Use::response, bytes);
  account->note_progress(steady_now());
  co_return take(account, bytes, steady_now());
}

Task<MemoryBudget::Share> MemoryBudget::reserve_for_encoding(std::size_t bytes) {
  const auto turn = co_await reserving_.lock();
  reservation_waits_ = true;
  co_await wait_for_room(Use::encoding, bytes);
  reservation_waits_ = false;
  co_return take(encoding_, bytes, steady_now());
}

}  // namespace twinlog::mirror
