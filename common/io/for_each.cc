#include <algorithm>

#include "common/base/error.h"
#include "common/io/loop.h"

namespace twinlog::io {
namespace {

struct Turns {
  std::size_t next = 0;
  std::size_t end = 0;
  std::exception_ptr failure;
};

Task<> take_turns(Turns& turns, const std::function<Task<>(std::size_t)>& step) {
  while (turns.next < turns.end) {
    try {
      co_await step(turns.next++);
    } catch (const Error&) {
      if (!turns.failure) turns.failure = std::current_exception();
    }
  }
}

}  // namespace

Task<> for_each_index(std::size_t count, std::size_t at_once, std::function<Task<>(std::size_t)> step) {
  Turns turns{.end = count};
  std::vector<Task<>> takers;
  while (takers.size() < std::min(at_once, count)) takers.push_back(take_turns(turns, step));
  co_await all_of(std::move(takers));
  if (turns.failure) std::rethrow_exception(turns.failure);
}

}  // namespace twinlog::io
