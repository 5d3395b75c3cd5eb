#include "tools/kafka_tools/admin/replica_plan.h"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/properties/values.h"
#include "tools/kafka_tools/admin/option_values.h"

namespace twinlog::mirror::admin {
namespace {

constexpr std::size_t most_replicas = 1000;

// JSON is YAML, and that parser knows lines and byte-order marks.
class PlanFile {
 public:
  explicit PlanFile(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] YAML::Node list(const std::string& text, const char* name, std::string_view example) const {
    std::vector<YAML::Node> documents;
    try {
      documents = YAML::LoadAll(text);
    } catch (const YAML::Exception& fault) {
      throw Error("{}:{}: this is not JSON ({}): it should hold just {}", path_, fault.mark.line + 1,
                  fault.msg, example);
    }
    if (documents.size() != 1 || !documents[0].IsMap() || !documents[0][name].IsSequence() ||
        documents[0][name].size() == 0)
      throw Error("{} should hold one JSON object that lists {}, such as {}", path_, name, example);
    const YAML::Node& root = documents[0];
    if (root["version"] && number(root["version"], "version") != 1)
      throw fault_at(root["version"], "version must be 1");
    return root[name];
  }

  [[nodiscard]] YAML::Node member(const YAML::Node& object, const char* name) const {
    if (!object.IsMap() || !object[name]) throw fault_at(object, fmt::format("an entry lacks \"{}\"", name));
    return object[name];
  }

  [[nodiscard]] std::string topic(const YAML::Node& entry) const {
    const YAML::Node name = member(entry, "topic");
    if (name.Scalar().empty()) throw fault_at(entry, "\"topic\" must be a name");
    return name.Scalar();
  }

  [[nodiscard]] std::int32_t number(const YAML::Node& node, std::string_view what) const {
    const std::optional<std::int64_t> value = properties::parse_integer(node.Scalar());
    if (!value || *value < 0 || *value > max_int32)
      throw fault_at(node, fmt::format("{} must be a whole number from 0", what));
    return static_cast<std::int32_t>(*value);
  }

  [[nodiscard]] Replicas replicas(const YAML::Node& entry) const {
    const YAML::Node list = member(entry, "replicas");
    if (!list.IsSequence() || list.size() == 0 || list.size() > most_replicas)
      throw fault_at(entry,
                     fmt::format("\"replicas\" must list 1 to {} brokers, such as [1,2]", most_replicas));
    Replicas brokers;
    for (const YAML::Node& item : list) {
      const BrokerId broker{number(item, "a replica")};
      if (has(brokers, broker)) throw fault_at(item, fmt::format("broker {} is named twice", broker.value));
      brokers.push_back(broker);
    }
    for (const YAML::Node& folder :
         entry["log_dirs"].IsDefined() && entry["log_dirs"].IsSequence() ? entry["log_dirs"] : YAML::Node{}) {
      if (folder.Scalar() != "any")
        throw fault_at(folder, "replicas cannot be moved between folders: write \"any\"");
    }
    return brokers;
  }

  [[nodiscard]] Error fault_at(const YAML::Node& node, std::string_view reason) const {
    return Error("{}:{}: {}", path_, node.Mark().line + 1, reason);
  }

 private:
  std::string path_;
};

}  // namespace

ReplicaPlan parse_replica_plan(const std::string& text, const std::string& path) {
  if (text.find("Proposed partition reassignment") != std::string::npos)
    throw Error("{} holds all that --generate printed: keep only the line after \"Proposed\"", path);
  const PlanFile file{path};
  ReplicaPlan plan;
  for (const YAML::Node& entry :
       file.list(text, "partitions",
                 R"({"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[1,2]}]})")) {
    const TopicPartition name{file.topic(entry), file.number(file.member(entry, "partition"), "a partition")};
    if (!plan.emplace(name, file.replicas(entry)).second)
      throw file.fault_at(entry, to_string(name) + " is named twice");
  }
  return plan;
}

std::set<std::string> parse_topics_to_move(const std::string& text, const std::string& path) {
  const PlanFile file{path};
  std::set<std::string> topics;
  for (const YAML::Node& entry : file.list(text, "topics", R"({"version":1,"topics":[{"topic":"orders"}]})"))
    topics.insert(file.topic(entry));
  return topics;
}

Replicas parse_brokers(std::string_view text, std::string_view option) {
  Replicas brokers;
  for (const std::string& item : properties::parse_list(text))
    brokers.emplace_back(static_cast<std::int32_t>(parse_number(item, option, 0, max_int32)));
  return brokers;
}

std::string to_json(const ReplicaPlan& plan) {
  std::vector<std::string> entries;
  for (const auto& [name, replicas] : plan) {
    entries.push_back(
        fmt::format(R"({{"topic":{},"partition":{},"replicas":[{}],"log_dirs":[{}]}})",
                    json_string(name.topic), name.partition, to_string(replicas),
                    fmt::join(std::vector<std::string_view>(replicas.size(), R"("any")"), ",")));
  }
  return fmt::format(R"({{"version":1,"partitions":[{}]}})", fmt::join(entries, ","));
}

ReplicaPlan propose(const ReplicaPlan& current, const Racks& brokers, std::optional<std::size_t> factor) {
  std::vector<ReplicaWish> wishes;
  for (const auto& [name, replicas] : current) {
    wishes.push_back({factor.value_or(replicas.size()), replicas});
    if (wishes.back().count <= brokers.size()) continue;
    throw Error(
        "{} is to have {} replicas, but there are only {} brokers for them: name more, or lower the "
        "replication factor",
        to_string(name), wishes.back().count, brokers.size());
  }
  ReplicaPlan plan = current;
  auto entry = plan.begin();
  for (Replicas& replicas : spread_replicas(brokers, wishes)) (entry++)->second = std::move(replicas);
  return plan;
}

}  // namespace twinlog::mirror::admin
