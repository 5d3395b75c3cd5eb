#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "common/io/mutex.h"

namespace twinlog::mirror {

// Counts the bytes of records that one loop holds, by who must act for them to come back.
//
// A broker that does not act in time is stalled. Its links read no more, and nobody waits for what it holds.
// The others share the rest, and never less than a quarter of the limit.
class MemoryBudget {
 public:
  // The bytes count until the last copy is destroyed, which may be after the budget is.
  using Share = std::shared_ptr<const void>;

  enum class Use : std::uint8_t {
    response,         // Of a source broker, until it is read and forwarded.
    encoding,         // Set aside for records that are being unpacked and encoded afresh.
    pending_batches,  // Until a target broker acknowledges them.
  };

  struct Account {
    Use use = Use::pending_batches;
    Duration timeout{};
    std::size_t bytes = 0;
    Instant active{};  // When it began to hold bytes, or last made progress.
    bool is_stalled = false;

    void note_progress(Instant now) {
      active = now;
      is_stalled = false;
    }
  };
  using AccountPointer = std::shared_ptr<Account>;

  explicit MemoryBudget(std::size_t limit) : limit_(limit), available_(limit) {}

  [[nodiscard]] std::size_t limit() const { return limit_; }
  // It lasts as long as the budget.
  AccountPointer open_account(Use use, Duration round_trip);
  // For bytes that are in memory already. Never refuses.
  [[nodiscard]] Share take(const AccountPointer& account, std::size_t bytes, Instant now);

  // These two wait for room, in the order of asking. More than there is room for is granted when nothing else
  // is sure to come back. A reservation goes before any response, since the responses that are held wait for
  // it.
  Task<Share> admit_response(AccountPointer account, std::size_t bytes);
  Task<Share> reserve_for_encoding(std::size_t bytes);

  // Finds the stalled accounts. The rest of these tell how things stood then.
  void review(Instant now);
  [[nodiscard]] std::size_t available() const { return available_; }
  [[nodiscard]] bool admits(Use use, std::size_t bytes) const;
  // Whether to read more for a target broker. However slow it is, it leaves a part to the others.
  [[nodiscard]] bool has_room(const Account& target) const {
    return target.bytes == 0 || (!target.is_stalled && target.bytes < target_allowance_);
  }

 private:
  Task<> wait_for_room(Use use, std::size_t bytes);

  std::size_t limit_;
  std::vector<AccountPointer> accounts_;
  AccountPointer encoding_ = open_account(Use::encoding, {});
  std::shared_ptr<io::Event> freed_ = std::make_shared<io::Event>();
  io::Mutex admitting_;
  io::Mutex reserving_;
  bool reservation_waits_ = false;

  std::size_t available_;
  std::size_t used_ = 0;  // By accounts that are not stalled.
  std::size_t used_by_responses_ = 0;
  std::size_t target_allowance_ = limit_;
};

}  // namespace twinlog::mirror
