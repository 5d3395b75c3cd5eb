#include "common/client/first_to_open.h"

#include "common/base/require.h"
#include "common/client/errors.h"
#include "common/io/scope.h"

namespace twinlog::client {
namespace {

// A failed login says more than a broken connection, and that more than a broker that is down.
int weight_of(const Error& failure) {
  if (!is_retriable(failure)) return 2;
  return failure.is(ErrorKind::not_connected) ? 0 : 1;
}

}  // namespace

Task<std::shared_ptr<Connection>> first_to_open(std::size_t count, Duration head_start, Opener open) {
  require(count > 0);
  std::shared_ptr<Connection> winner;
  std::size_t failed = 0;
  std::optional<Error> worst;
  io::Event changed;
  const auto attempt = [&](std::size_t index) -> Task<> {
    try {
      const std::shared_ptr<Connection> connection = co_await open(index);
      if (!winner) winner = connection;
    } catch (const Error& failure) {
      ++failed;
      if (!worst || weight_of(failure) >= weight_of(*worst)) worst = failure;
    }
    changed.notify();
  };
  io::Scope attempts;
  for (std::size_t index = 0; index < count && !winner; ++index) {
    const std::size_t failed_before = failed;
    attempts.spawn(attempt(index));
    if (!winner && failed == failed_before) co_await changed.wait_for(head_start);
  }
  while (!winner && failed < count) co_await changed.wait();
  if (!winner) throw_if_failed(worst);
  co_return winner;
}

}  // namespace twinlog::client
