#include "mirror/state/mm2_status.h"

#include <algorithm>

#include "common/client/errors.h"
#include "common/client/groups.h"
#include "common/client/partition_io.h"

namespace twinlog::mirror {

Task<std::set<std::string>> find_mm2_targets(client::Cluster& site, std::string alias,
                                             const client::TopicLayouts& topics) {
  std::set<std::string> targets;
  const auto status = topics.find(fmt::format("mm2-status.{}.internal", alias));
  if (status == topics.end()) co_return targets;
  // Kafka Connect writes the key status-topic-T:connector-C when a connector first uses a topic.
  const std::function<void(const records::Record&)> visit = [&targets](const records::Record& record) {
    constexpr std::string_view prefix = "status-topic-";
    const std::string_view key = record.key.value_or("");
    if (record.value && key.starts_with(prefix))
      targets.emplace(key.substr(prefix.size(), key.find(':') - prefix.size()));
  };
  try {
    const std::set<std::string> members = co_await client::group_members(site, alias + "-mm2");
    if (std::ranges::all_of(members, [](const std::string& member) { return member.starts_with("twinlog"); }))
      co_return targets;
    for (std::int32_t index = 0; index < std::ssize(status->second.leaders); ++index) {
      const TopicPartition partition{status->first, index};
      co_await client::read_to_end(site, partition, Offset{}, visit);
    }
  } catch (const Error& failure) {
    if (client::is_retriable(failure)) throw;
  }
  co_return targets;
}

}  // namespace twinlog::mirror
