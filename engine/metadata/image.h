#pragma once

#include <map>
#include <set>

#include "engine/metadata/records.h"

namespace twinlog::engine {

// The cluster's metadata after some prefix of its log.
// Pointers into it last until the next change, so never keep one across a co_await.
class Image {
 public:
  using Overrides = std::map<std::string, std::string>;

  // The only mutator, used both live and in recovery. Throws Malformed for a record that does not fit.
  void apply(const MetadataRecord& record);
  // The fewest records that rebuild this image.
  [[nodiscard]] MetadataRecords snapshot() const;

  // Null if there is none.
  [[nodiscard]] const Topic* find_topic(std::string_view name) const;
  [[nodiscard]] const Topic* find_topic(const Uuid& id) const;
  [[nodiscard]] const std::map<std::string, Topic, std::less<>>& topics() const { return topics_; }
  [[nodiscard]] std::int64_t partition_count() const { return partition_count_; }

  [[nodiscard]] const Overrides& overrides(const ConfigResource& resource) const;
  [[nodiscard]] const std::set<Acl>& acls() const { return acls_; }
  [[nodiscard]] const std::map<ScramUser, ScramKeys>& credentials() const { return credentials_; }
  [[nodiscard]] ProducerId reserved_producer_ids() const { return reserved_producer_ids_; }
  // Rises with every change. It means nothing to another node, or after a restart.
  [[nodiscard]] std::int64_t version() const { return version_; }

 private:
  void change(const PartitionsAdded& record);
  void change(const TopicRemoved& record);
  void change(const ConfigChanged& record);
  void change(const AclChanged& record);
  void change(const CredentialChanged& record);
  void change(const ProducerIdsReserved& record);
  Topic& existing_topic(std::string_view name);

  std::map<std::string, Topic, std::less<>> topics_;
  std::map<Uuid, std::string> topic_names_;
  std::int64_t partition_count_ = 0;
  std::map<ConfigResource, Overrides> other_overrides_;  // Of all but topics.
  std::set<Acl> acls_;
  std::map<ScramUser, ScramKeys> credentials_;
  ProducerId reserved_producer_ids_{0};
  std::int64_t version_ = 0;
};

}  // namespace twinlog::engine
