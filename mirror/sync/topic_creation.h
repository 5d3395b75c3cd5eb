#pragma once

#include <span>

#include "common/client/partition_io.h"
#include "common/client/topics.h"
#include "mirror/state/flow_context.h"

namespace twinlog::mirror {

// A factor is never lowered to fit the brokers that are up, since one may only be down.
Task<std::int16_t> replicas_on(client::Cluster& site, ReplicationFactor factor);

// Creates the topics. Settings that the site refuses are logged and left out, unless they are `essential`.
Task<client::Outcomes> create_new_topics(client::Cluster& site, std::vector<client::NewTopic> topics,
                                         std::string essential);
// The same, where a topic that exists already is a success.
Task<client::Outcomes> create_topics_as_allowed(client::Cluster& site, std::vector<client::NewTopic> topics,
                                                std::string essential);

void report_refused_setting(const client::Cluster& site, const std::string& topic, const std::string& key,
                            const client::ApiError& outcome);

// Why a topic could not be created, with the cure. `factor_key` is the file's key for its replicas.
std::string explain_creation(const client::Cluster& site, const client::NewTopic& topic,
                             const client::ApiError& outcome, std::string_view factor_key);

// One of the mirror's own compacted topics, created when it is needed.
class InternalTopic {
 public:
  // `factor` is read at each creation, so it must last.
  InternalTopic(client::Cluster& site, client::NewTopic topic, const ReplicationFactor& factor,
                std::string factor_key);

  // Throws Error with the cause and the cure.
  Task<> ensure();
  // To partition 0.
  Task<> append(std::span<const client::Message> messages);
  // Makes the next ensure() look again.
  void doubt() { exists_ = false; }
  [[nodiscard]] TopicPartition first_partition() const { return {topic_.name, 0}; }

 private:
  client::Cluster* site_;
  client::NewTopic topic_;
  const ReplicationFactor* factor_;
  std::string factor_key_;
  bool exists_ = false;
};

InternalTopic state_topic_of(FlowContext& flow);
// That of the flow's reverse, on the source.
InternalTopic reverse_state_topic_of(FlowContext& flow);

}  // namespace twinlog::mirror
