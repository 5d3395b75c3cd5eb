#pragma once

#include <type_traits>

#include <tuple>
#include "common/base/retry.h"
#include "common/client/errors.h"
#include "common/io/loop.h"

namespace twinlog::client {

// The step is in a tuple, since GCC 14 crashes on a coroutine that holds a function pointer with types from
// an unnamed namespace.
template <class Step, class... Arguments>
std::invoke_result_t<Step&, Arguments&...> repeat_while_retriable(std::tuple<Step> step,
                                                                  Arguments&... arguments) {
  constexpr Duration longest_wait{1000};
  for (Retry retry;;) {
    try {
      co_return co_await std::get<0>(step)(arguments...);
    } catch (const Error& failure) {
      if (!is_retriable(failure) || failure.is(ErrorKind::unreachable) ||
          retry.has_lasted(Retry::timeout, steady_now()))
        throw;
    }
    co_await io::sleep_for(retry.failed(steady_now(), longest_wait));
  }
}

// Awaits `step(arguments...)` again after retriable errors, for up to Retry::timeout. It must be safe to
// repeat, and the arguments must outlive the task. An unreachable site has had its timeout, and fails at
// once.
template <class Step, class... Arguments>
auto with_retries(Step step, Arguments&... arguments) {
  return repeat_while_retriable(std::tuple<Step>{std::move(step)}, arguments...);
}

}  // namespace twinlog::client
