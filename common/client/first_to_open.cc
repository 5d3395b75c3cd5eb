#include "common/client/first_to_open.h"

#include "common/client/errors.h"
#include "common/io/loop.h"
#include "common/io/tcp.h"

namespace twinlog::client {
namespace {

struct Attempts {
  Opener open;
  std::shared_ptr<Connection> winner;
  std::size_t failed = 0;
  std::exception_ptr failure;
  int failure_weight = 0;
  io::Event changed;
};

// A failed login says more than a broken connection, and that more than a broker that is down.
int weight_of(const Error& failure) {
  if (!is_passing(failure)) return 2;
  return dynamic_cast<const io::NotConnected*>(&failure) == nullptr ? 1 : 0;
}

Task<> attempt(std::shared_ptr<Attempts> attempts, std::size_t index) {
  try {
    const std::shared_ptr<Connection> connection = co_await attempts->open(index);
    if (attempts->winner) {
      connection->close();
    } else {
      attempts->winner = connection;
    }
  } catch (const Error& failure) {
    ++attempts->failed;
    if (weight_of(failure) >= attempts->failure_weight) {
      attempts->failure_weight = weight_of(failure);
      attempts->failure = std::current_exception();
    }
  }
  attempts->changed.notify();
}

}  // namespace

Task<std::shared_ptr<Connection>> first_to_open(std::size_t count, Duration head_start, Opener open) {
  if (count == 1) co_return co_await open(0);
  const auto attempts = std::make_shared<Attempts>();
  attempts->open = std::move(open);
  for (std::size_t index = 0; index < count && !attempts->winner; ++index) {
    const std::size_t failed_before = attempts->failed;
    io::spawn(attempt(attempts, index));
    if (!attempts->winner && attempts->failed == failed_before)
      co_await attempts->changed.wait_for(head_start);
  }
  while (!attempts->winner && attempts->failed < count) co_await attempts->changed.wait();
  if (!attempts->winner) std::rethrow_exception(attempts->failure);
  co_return attempts->winner;
}

}  // namespace twinlog::client
