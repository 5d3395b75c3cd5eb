#pragma once

#include "mirror/state/gateways.h"

namespace twinlog::gateway {

using mirror::ClientOffsets;

// An era is the time between two switches. For one era, this translates between the live site and the one
// cluster that clients see. Does no I/O.
class Era {
 public:
  Era(mirror::GatewayEra stored, const mirror::GatewayPartitions& partitions);

  [[nodiscard]] const mirror::GatewayEra& stored() const { return stored_; }
  [[nodiscard]] const ClientOffsets& offsets(const std::string& topic, std::int32_t partition) const;
  // Those that the era lists.
  [[nodiscard]] std::vector<std::string> topics() const;
  // A topic that is made anew begins again, with the site's own id.
  void note_topic(const std::string& name, const Uuid& site_id);

  [[nodiscard]] Uuid to_client(const Uuid& topic_id) const;
  [[nodiscard]] Uuid to_site(const Uuid& topic_id) const;

  // The leader epoch that clients see has the era's number in its top bits, so that it rises at a switch.
  [[nodiscard]] LeaderEpoch to_client(LeaderEpoch epoch) const;
  // Unknown for one of an earlier era. Throws Error for one of a later era.
  [[nodiscard]] LeaderEpoch to_site(LeaderEpoch epoch) const;

  // A producer id holds the era in which it was issued.
  [[nodiscard]] ProducerId to_client(ProducerId id) const;
  [[nodiscard]] bool has_issued(ProducerId id) const;
  // For one of an earlier era, an id that the site has never seen and will never issue.
  [[nodiscard]] ProducerId to_site(ProducerId id) const;

 private:
  struct Topic {
    Uuid site_id;
    Uuid client_id;
    std::map<std::int32_t, ClientOffsets> partitions;
  };

  mirror::GatewayEra stored_;
  ClientOffsets unlisted_;
  std::map<std::string, Topic> topics_;
  std::map<Uuid, Uuid> client_ids_;
  std::map<Uuid, Uuid> site_ids_;
};

}  // namespace twinlog::gateway
