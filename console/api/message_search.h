#pragma once

// Reads a page of a topic's committed messages, within limits on the work that one request may cause.

#include "common/client/cluster.h"
#include "console/api/message_page.h"

namespace twinlog::console {

struct MessageQuery {
  static constexpr std::size_t most_partitions = 1000;

  std::string topic;
  std::optional<std::int32_t> partition;  // None is all.
  // Where to begin: at most one of these three. The lists have an offset for each partition that is read.
  std::optional<std::int64_t> offset;
  std::optional<std::int64_t> time_ms;
  std::vector<Offset> after;
  std::vector<Offset> before;
  std::string text;
  MessagePage::Keeps keeps{};
  std::size_t limit = 0;
};

struct FoundMessages {
  MessagePage page;                         // It has a span for every partition that was asked for.
  std::map<std::int32_t, OffsetSpan> logs;  // Up to the high watermarks.
  std::int64_t searched = 0;                // Records.
  bool has_more = false;                    // The page's spans are less than was asked for.
  std::vector<std::string> warnings;
};

// Of all partitions, one that fails is a warning. Throws Rejection if there is no such topic.
Task<FoundMessages> find_messages(client::Cluster& site, MessageQuery query);

}  // namespace twinlog::console
