#include "mirror/sync/preserved_offsets.h"

#include "common/client/topics.h"

namespace twinlog::mirror {

Task<std::optional<std::string>> why_offsets_cannot_be_preserved(FlowSites& flow) {
  if (!flow.settings.keeps_offsets) co_return std::nullopt;
  const auto connection = co_await flow.target_admin.any_broker();
  if (connection->has_feature(protocol::engine_feature)) co_return std::nullopt;
  co_return fmt::format(
      "{}.offsets = preserve needs Twinlog's engine as the target, and {} is not one: Apache Kafka gives "
      "each record the next free offset itself. Remove the key, and offsets are translated instead",
      flow.settings.name(), flow.settings.target_alias);
}

Task<> reserve_topic(client::Cluster& target, std::string topic, bool reserves) {
  const client::ConfigChanges change{{std::string{records::keeps_offsets_key},
                                      reserves ? std::optional<std::string>{"true"} : std::nullopt}};
  const client::ApiError outcome = co_await client::alter_configs(target, topic, change);
  if (outcome.error == protocol::ErrorCode::unknown_topic_or_partition) co_return;
  client::throw_if_error(outcome.error, fmt::format("changing {} of {} on {}", records::keeps_offsets_key,
                                                    topic, target.alias()));
}

}  // namespace twinlog::mirror
