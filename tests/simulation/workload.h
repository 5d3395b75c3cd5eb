#pragma once

#include "common/records/record_reader.h"
#include "tests/simulation/world.h"

namespace twinlog::simulation {

// Producers of every kind, and groups that commit, on one site. They use the partitions that the model has,
// so they take up new topics by themselves. Destroying this kills them.
class Applications {
 public:
  // A forgotten one is a slow producer alone. Those of a gateway use the partitions that `site` has.
  enum class Kind : std::uint8_t { all, forgotten, through_gateway };

  // With no topics, they use all.
  Applications(World& world, std::string site, std::set<std::string> topics = {}, Kind kind = Kind::all);

 private:
  [[nodiscard]] bool uses(const LogName& log) const;
  [[nodiscard]] std::vector<LogName> own_partitions() const;
  records::Batch make_batch(const LogName& log, records::BatchHeader header);

  Task<> send(LogName log, records::Batch batch, std::optional<std::string> transactional_id = {});
  Task<> repeat(Task<> (Applications::*session)());
  Task<> produce_plainly();
  Task<> produce_slowly();
  Task<> produce_idempotently();
  Task<> produce_in_transactions();
  Task<> consume();

  World* world_;
  std::string site_;
  std::set<std::string> topics_;
  Kind kind_;
  client::Cluster cluster_;
  Process process_;
};

inline const std::vector<std::string> group_names{"billing", "search"};

std::vector<RecordId> ids_in(const records::Batch& batch);
RecordId id_of(const records::Record& record);

// Creates the topic, or gives it more partitions. It tries until that is done.
Task<> provide_topic(World& world, std::string site, TopicPlan topic);

}  // namespace twinlog::simulation
