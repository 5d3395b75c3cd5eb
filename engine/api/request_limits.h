#pragma once

#include <string>

#include "common/base/error.h"

namespace twinlog::engine {

inline constexpr std::size_t max_partitions_in_request = 200'000;
inline constexpr std::size_t max_name_in_request = 255;  // No topic has a name this long.

// Throws ErrorKind::malformed, and so closes the connection, if a request's topics are past the limits above.
// Handlers copy a name for each of its partitions, so a small request could otherwise cost a great deal.
template <class Topics, class Topic>
void check_request_limits(const Topics& topics, std::string Topic::* name, auto Topic::* partitions) {
  std::size_t count = 0;
  for (const Topic& topic : topics) {
    count += (topic.*partitions).size();
    if ((topic.*name).size() > max_name_in_request || count > max_partitions_in_request) {
      throw Error(ErrorKind::malformed,
                  "a request names more than {} partitions, or a topic of more than {} bytes",
                  max_partitions_in_request, max_name_in_request);
    }
  }
}

}  // namespace twinlog::engine
