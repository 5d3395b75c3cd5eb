#include "tools/kafka_tools/admin/replica_plan.h"

#include <fmt/ranges.h>

#include <functional>
#include "common/base/error.h"
#include "common/base/json.h"
#include "common/config/values.h"
#include "tools/kafka_tools/admin/option_values.h"

namespace twinlog::mirror::admin {
namespace {

constexpr std::size_t most_replicas = 1000;

// Deleting a list's last entry by hand leaves one. No topic's name has a comma.
std::string without_trailing_commas(std::string text) {
  for (std::size_t at = text.find(','); at != std::string::npos; at = text.find(',', at + 1)) {
    const std::size_t next = text.find_first_not_of(" \t\r\n", at + 1);
    if (next != std::string::npos && (text[next] == ']' || text[next] == '}')) text[at] = ' ';
  }
  return text;
}

// Kafka writes a plan on one line, so a mistake is named by its entry.
void read_entries(const std::string& text, const std::string& path, const char* name,
                  std::string_view example, const std::function<void(const Json&)>& read) {
  Json root;
  try {
    root = Json::parse(without_trailing_commas(text));
  } catch (const Error& fault) {
    throw Error("{}: {}: it should hold just {}", path, fault.what(), example);
  }
  if (root[name].items().empty())
    throw Error("{} should hold one JSON object that lists {}, such as {}", path, name, example);
  if (!root["version"].is_null() && root["version"].value_or<std::int64_t>(0) != 1)
    throw Error("{}: version must be 1", path);
  for (int number = 1; const Json& entry : root[name].items()) {
    try {
      read(entry);
    } catch (const Error& fault) {
      throw Error("{}: entry {}: {}", path, number, fault.what());
    }
    ++number;
  }
}

const Json& member_of(const Json& entry, const char* name) {
  if (entry[name].is_null()) throw Error("it lacks \"{}\"", name);
  return entry[name];
}

std::string topic_of(const Json& entry) {
  std::string topic = member_of(entry, "topic").value_or(std::string{});
  if (topic.empty()) throw Error("\"topic\" must be a name");
  return topic;
}

std::int32_t number_of(const Json& json, std::string_view what) {
  const std::optional<std::int64_t> value = properties::parse_integer(json.value_or(json.dump()));
  if (!value || *value < 0 || *value > max_int32) throw Error("{} must be a whole number from 0", what);
  return static_cast<std::int32_t>(*value);
}

Replicas replicas_of(const Json& entry) {
  const Json::Array& list = member_of(entry, "replicas").items();
  if (list.empty() || list.size() > most_replicas)
    throw Error("\"replicas\" must list 1 to {} brokers, such as [1,2]", most_replicas);
  Replicas brokers;
  for (const Json& item : list) {
    const BrokerId broker{number_of(item, "a replica")};
    if (has(brokers, broker)) throw Error("broker {} is named twice", broker.value);
    brokers.push_back(broker);
  }
  for (const Json& directory : entry["log_dirs"].items()) {
    if (directory.value_or(std::string{}) != "any")
      throw Error(
          "this tool leaves log directories to the brokers: write \"any\", or use kafka-reassign-partitions");
  }
  return brokers;
}

}  // namespace

ReplicaPlan parse_replica_plan(const std::string& text, const std::string& path) {
  constexpr std::string_view example =
      R"({"version":1,"partitions":[{"topic":"orders","partition":0,"replicas":[1,2]}]})";
  if (text.find("Proposed partition reassignment") != std::string::npos)
    throw Error("{} holds all that --generate printed: keep only the line after \"Proposed\"", path);
  ReplicaPlan plan;
  read_entries(text, path, "partitions", example, [&](const Json& entry) {
    const TopicPartition name{topic_of(entry), number_of(member_of(entry, "partition"), "a partition")};
    if (!plan.emplace(name, replicas_of(entry)).second) throw Error("{} is named twice", to_string(name));
  });
  return plan;
}

std::set<std::string> parse_topics_to_move(const std::string& text, const std::string& path) {
  std::set<std::string> topics;
  read_entries(text, path, "topics", R"({"version":1,"topics":[{"topic":"orders"}]})",
               [&](const Json& entry) { topics.insert(topic_of(entry)); });
  return topics;
}

Replicas parse_brokers(std::string_view text, std::string_view option) {
  Replicas brokers;
  for (const std::string& item : properties::parse_list(text))
    brokers.emplace_back(static_cast<std::int32_t>(parse_number(item, option, 0, max_int32)));
  return brokers;
}

std::string to_json(const ReplicaPlan& plan) {
  Json::Array entries;
  for (const auto& [name, replicas] : plan) {
    entries.emplace_back(Json::Object{{"topic", name.topic},
                                      {"partition", name.partition},
                                      {"replicas", Json::array_of(replicas)},
                                      {"log_dirs", Json::Array(replicas.size(), "any")}});
  }
  return Json{Json::Object{{"version", 1}, {"partitions", entries}}}.dump();
}

ReplicaPlan propose(const ReplicaPlan& current, const Racks& brokers, std::optional<std::size_t> factor) {
  std::vector<ReplicaRequirement> wishes;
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
  for (Replicas& replicas : place_replicas(brokers, wishes)) (entry++)->second = std::move(replicas);
  return plan;
}

}  // namespace twinlog::mirror::admin
