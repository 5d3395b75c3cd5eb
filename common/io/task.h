#pragma once

#include <utility>  // Asio 1.22 uses std::exchange without including this.

#include <asio/awaitable.hpp>

namespace twinlog {

// A coroutine that starts when it is awaited or spawned. References passed to it must outlive it.
//
// GCC 12 destroys lambdas and braced aggregates twice when they are temporaries inside a co_await
// expression, and mishandles co_await inside `?:`, `&&` and `||`. Name such values first.
template <class T = void>
using Task = asio::awaitable<T>;

}  // namespace twinlog
