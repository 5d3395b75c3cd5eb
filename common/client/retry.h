#pragma once

#include <type_traits>

#include "common/base/retry.h"
#include "common/client/errors.h"
#include "common/io/loop.h"

namespace twinlog::client {

// Awaits `step(arguments...)` again after retriable errors, for up to Retry::timeout. It must be safe to
// repeat, and the arguments must outlive the task. An unreachable site has had its timeout, and fails at
// once.
template <class Step, class... Arguments>
std::invoke_result_t<Step&, Arguments&...> with_retries(Step step, Arguments&... arguments) {
  constexpr Duration longest_wait{1000};
  for (Retry retry;;) {
    try {
      co_return co_await step(arguments...);
    } catch (const Error& failure) {
      if (!is_retriable(failure) || failure.is(ErrorKind::unreachable) ||
          retry.has_lasted(Retry::timeout, steady_now()))
        throw;
    }
    co_await io::sleep_for(retry.failed(steady_now(), longest_wait));
  }
}

}  // namespace twinlog::client
