#pragma once

// All that a flow's gateways share with each other and with its commands. No I/O.

#include <map>

#include "mirror/model/client_offsets.h"
#include "mirror/state/format.h"
#include "mirror/state/switches.h"

namespace twinlog::mirror {

// The time between two switches, as gateways count them. In era 0 clients see the source as it is.
struct GatewayEra {
  static constexpr EraNumber last{2047};  // It is part of the leader epochs that clients see.

  EraNumber number{0};
  Side live{};
  EraNumber flow_era{0};
  std::string cluster_id;  // For clients. Empty for the live site's own.
  Offset base{0};          // The clients' first offset in a partition that the era does not list.

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.number, m.live, m.flow_era, m.cluster_id, m.base);
  }
};

// One partition in one era.
struct GatewayPartition {
  Uuid site_topic_id;
  Uuid client_topic_id;
  Uuid left_topic_id;  // On the site of the era before.
  ClientOffsets offsets;
};
using GatewayPartitions = std::map<TopicPartition, GatewayPartition>;

// How far a switch has come in holding the clients. Each stage includes those before it.
enum class HoldStage : std::int8_t {
  none = 0,
  announced = 1,     // Gateways only confirm it.
  readers = 2,       // Fetches wait, and groups' members give up their partitions.
  transactions = 3,  // No transaction begins. A gateway passes through this by itself.
  all = 4,
};

struct GatewayHold {
  Incarnation id;  // Of the switch.
  HoldStage stage{};

  static void fields(auto& m, auto& field) { protocol::each(field, m.id, m.stage); }
  friend auto operator<=>(const GatewayHold&, const GatewayHold&) = default;
};

struct GatewayReport {
  static constexpr Duration interval{2000};

  Timestamp time = no_timestamp;
  EraNumber era;  // Unknown while it serves none.
  Side live{};
  GatewayHold confirmed;
  std::string failure;  // Why it cannot serve clients, now or after a switch.
  std::int64_t connections = 0;
  std::vector<std::string> client_ids;       // Some of them.
  std::vector<std::string> uncopied_topics;  // Some that its clients use.
  std::vector<std::int32_t> members;         // Of groups, each as its member_checksum().

  static void fields(auto& m, auto& field) {
    protocol::each(field, m.time, m.era, m.live, m.confirmed, m.failure, m.connections, m.client_ids,
                   m.uncopied_topics, m.members);
  }
};

std::int32_t member_checksum(const std::string& member_id);

// A producer id and epoch as clients see them. Those issued later are greater.
struct ClientProducer {
  ProducerId id;
  ProducerEpoch epoch;

  static void fields(auto& m, auto& field) { protocol::each(field, m.id, m.epoch); }
  friend auto operator<=>(const ClientProducer&, const ClientProducer&) = default;
};

// The last producer that took a transactional id through a gateway.
struct TransactionalIdOwner {
  ClientProducer producer;
  ClientProducer previous;  // The same client's, if it asked for a new epoch.
  Timestamp time = no_timestamp;

  static void fields(auto& m, auto& field) { protocol::each(field, m.producer, m.previous, m.time); }
};

class Gateways {
 public:
  // Returns false for a kind that is not its own.
  bool apply(const stored::Key& key, const records::Record& record);

  // The highest that is stored, or else era 0.
  [[nodiscard]] GatewayEra stored_era() const;
  [[nodiscard]] GatewayPartitions partitions(EraNumber era) const;
  // The records that remove all eras before this one, and any that a failed switch has left after it.
  [[nodiscard]] Messages forget_all_but(EraNumber era) const;

  std::optional<GatewayHold> hold;
  std::map<std::string, GatewayReport> reports;  // By the gateway's name.
  std::map<std::string, TransactionalIdOwner> owners;

 private:
  std::map<EraNumber, GatewayEra> eras_;
  std::map<EraNumber, std::map<std::pair<TopicPartition, std::int64_t>, Bytes>> pieces_;
};

class State;
// Switches that were made without a gateway count too. Clients then see the live site as it is.
GatewayEra current_gateway_era(const State& state);

// The records that set each of those. Nothing removes the entry.
namespace state_record {

// The era's own record comes last, so that whoever has read it has its partitions.
Messages gateway_era(const GatewayEra& era, const GatewayPartitions& partitions);
client::Message gateway_hold(std::optional<GatewayHold> hold);
client::Message gateway_report(const std::string& name, const std::optional<GatewayReport>& report);
client::Message transactional_id(const std::string& id, const std::optional<TransactionalIdOwner>& owner);

}  // namespace state_record
}  // namespace twinlog::mirror
