#pragma once

#include <functional>
#include <span>

#include "engine/metadata/api_error.h"
#include "engine/metadata/metadata_image.h"
#include "engine/metadata/partition_change_builder.h"
#include "engine/settings/broker_config.h"
#include "engine/settings/layers.h"

namespace twinlog::engine {

inline constexpr std::size_t max_topic_name_size = 249;
inline constexpr std::int64_t max_new_partitions = 10'000;  // For one topic at a time.
inline constexpr std::int64_t max_partitions = 100'000;
inline constexpr std::size_t max_acls = 100'000;
inline constexpr std::size_t max_config_value_size = 32'767;
inline constexpr std::size_t max_broker_overrides = 1'000;
inline constexpr std::int64_t producer_id_block = 1'000;

struct ConfigEdit {
  std::string key;
  std::optional<std::string> value;
  protocol::ConfigOperation operation = protocol::ConfigOperation::set;
};

struct NewTopic {
  static constexpr std::int32_t unset = -1;

  std::string name;
  std::int32_t partitions = unset;
  std::int32_t replication_factor = unset;
  std::vector<Replicas> assignments;  // For each partition, in place of the two numbers.
  std::vector<ConfigEdit> configs;
};

// What happens to the settings that a change does not name.
enum class OtherKeys : std::uint8_t { kept, removed };

// An ISR shrink or expansion that a leader requests, like Kafka's AlterPartition.
struct IsrChange {
  TopicPartition name;
  Uuid topic_id;
  LeaderEpoch leader_epoch;
  std::map<BrokerId, BrokerEpoch> joining;
  Replicas leaving;
};

// What the active replicas of a leaderless partition have reported, in the epoch that it is in.
using ReportedEnds = std::function<LogEnds(const Topic& topic, std::int32_t partition)>;

// Decides changes to the metadata. It does no I/O and changes nothing: its owner stores a decision's
// records, applies them to the image, and only then replies.
class Controller {
 public:
  // The references must outlive this.
  Controller(const MetadataImage& image, const Settings& settings, const BrokerConfig& config,
             std::function<Uuid()> random_id)
      : image_(&image), settings_(&settings), config_(&config), random_id_(std::move(random_id)) {}

  [[nodiscard]] const MetadataImage& image() const { return *image_; }
  // Those of the broker, under a topic's overrides if they are given.
  [[nodiscard]] Layers layers(const Properties* topic = nullptr) const;

  // A topic with the broker's defaults, or one of the internal topics as it must be.
  [[nodiscard]] NewTopic default_topic(std::string name) const;
  [[nodiscard]] Decision create_topic(const NewTopic& topic) const;
  // `total` counts the partitions that exist; `assignments` covers only the new ones.
  [[nodiscard]] Decision add_partitions(const std::string& name, std::int32_t total,
                                        const std::optional<std::vector<Replicas>>& assignments) const;
  [[nodiscard]] Decision remove_topic(const std::string& name) const;

  [[nodiscard]] Decision alter_configs(const ConfigResource& resource, std::span<const ConfigEdit> edits,
                                       OtherKeys others) const;
  // Whether the resource exists and has settings.
  [[nodiscard]] ApiError check_resource(const ConfigResource& resource) const;

  [[nodiscard]] Decision add_acls(std::span<const Acl> acls) const;
  // Where the next block of ids begins. They keep up with the clock's milliseconds, so that a site which is
  // restored whole gives out none that producers still hold.
  [[nodiscard]] ProducerId next_producer_block(Timestamp now) const;
  [[nodiscard]] Decision reserve_producer_ids(ProducerId first) const;

  // `previous` is the broker's last run on the same directories, and `intact` says that they have lost
  // nothing.
  [[nodiscard]] Decision register_broker(const BrokerRegistration& broker, BrokerEpoch previous,
                                         bool intact) const;
  // Fences, unfences or stops brokers. One that is not active loses leadership and leaves every ISR.
  [[nodiscard]] Decision set_state(const Replicas& brokers, BrokerState state) const;
  [[nodiscard]] Decision unregister_broker(BrokerId id) const;
  // Ignores stale changes.
  [[nodiscard]] Decision alter_isr(std::span<const IsrChange> changes) const;
  [[nodiscard]] Decision elect_leaders(const ReportedEnds& reported) const;
  [[nodiscard]] Decision restore_preferred_leaders() const;
  // Gives the internal topics the replicas that their settings and the active brokers allow.
  [[nodiscard]] Decision grow_internal_topics() const;

  using Step = std::function<ApiError(PartitionChangeBuilder&)>;
  // Takes one step on one partition, and adds its record, if any, to `records`.
  ApiError change_partition(const TopicPartition& name, const Step& step, MetadataRecords& records) const;
  [[nodiscard]] ApiError check_assignments(std::span<const Replicas> assignments) const;

 private:
  using Visit =
      std::function<void(const Topic&, std::int32_t partition, const TopicConfig&, PartitionChangeBuilder&)>;

  [[nodiscard]] PartitionChangeBuilder builder_for(const PartitionRegistration& registration,
                                                   const TopicConfig& config) const;
  // Visits the registrations that are `wanted`, and returns the records of those that changed.
  [[nodiscard]] MetadataRecords change_all(const std::function<bool(const PartitionRegistration&)>& wanted,
                                           const Visit& visit) const;
  // A standalone node counts as active even if its disk has refused to say so.
  [[nodiscard]] Racks brokers(bool active_only) const;
  [[nodiscard]] Decision create_adopting_topic(NewTopic topic) const;
  [[nodiscard]] ApiError check_factor(std::int32_t factor) const;
  [[nodiscard]] ApiError check_new_name(const std::string& name) const;
  [[nodiscard]] ApiError check_room(std::int64_t new_partitions) const;
  [[nodiscard]] ApiError check_new_assignments(std::span<const Replicas> assignments,
                                               std::size_t factor) const;
  [[nodiscard]] ApiError check_shape(const NewTopic& topic, std::int64_t partitions) const;
  [[nodiscard]] std::vector<PartitionRegistration> place(std::int64_t partitions, std::int32_t factor,
                                                         std::vector<Replicas> assignments) const;
  [[nodiscard]] Decision edit_configs(const ConfigResource& resource, std::span<const ConfigEdit> edits,
                                      OtherKeys others) const;

  const MetadataImage* image_;
  const Settings* settings_;
  const BrokerConfig* config_;
  std::function<Uuid()> random_id_;
};

ApiError check_topic_name(std::string_view name);

}  // namespace twinlog::engine
