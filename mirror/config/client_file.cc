#include "mirror/config/client_file.h"

#include <algorithm>
#include <array>

#include "common/config/values.h"
#include "common/login/read_security.h"
#include "mirror/config/read_site.h"

namespace twinlog::mirror {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

// From the Scala clients, which Kafka 2.0 removed.
constexpr std::array renamed_keys{
    Renaming{"metadata.broker.list", "bootstrap.servers"},
    Renaming{"request.required.acks", "acks"},
    Renaming{"compression.codec", "compression.type"},
    Renaming{"fetch.message.max.bytes", "max.partition.fetch.bytes"},
    Renaming{"socket.receive.buffer.bytes", "receive.buffer.bytes"},
    Renaming{"queue.buffering.max.ms", "linger.ms"},
};
constexpr std::array renamed_values{
    std::pair{"auto.offset.reset", Renaming{"smallest", "earliest"}},
    std::pair{"auto.offset.reset", Renaming{"largest", "latest"}},
    std::pair{"compression.type", Renaming{"0", "none"}},
    std::pair{"compression.type", Renaming{"1", "gzip"}},
    std::pair{"compression.type", Renaming{"2", "snappy"}},
    std::pair{"compression.type", Renaming{"3", "lz4"}},
};
constexpr std::array explained_keys{
    Renaming{"zookeeper.connect",
             "has no effect: brokers are found through bootstrap.servers, and offsets are read from Kafka"},
    Renaming{"queue.enqueue.timeout.ms",
             "has no effect: Twinlog waits for the target, and never drops a record for want of room"},
    Renaming{"producer.type",
             "has no effect: an offset is never committed before its records are acknowledged"},
};

std::vector<Entry> with_present_names(std::vector<Entry> entries) {
  const std::map<std::string, std::string> stated = properties::to_map(entries);
  for (Entry& entry : entries) {
    const auto* key = std::ranges::find(renamed_keys, entry.key, &Renaming::first);
    if (key != renamed_keys.end() && !stated.contains(std::string{key->second})) entry.key = key->second;
    for (const auto& [name, value] : renamed_values) {
      if (entry.key == name && entry.value == value.first) entry.value = value.second;
    }
  }
  return entries;
}

}  // namespace

bool has_errors(const std::vector<Problem>& problems) {
  return std::ranges::count(problems, Severity::error, &Problem::severity) > 0;
}

ClientFile::ClientFile(std::vector<Entry> entries, const std::string& alias)
    : document_(with_present_names(std::move(entries))), site_{.alias = alias} {
  for (const Entry* entry : document_.with_prefix("")) read(*entry);
  for (const std::string& item : properties::parse_list(value("bootstrap.servers"))) {
    if (const std::optional<Address> address = parse_address(item)) site_.bootstrap.push_back(*address);
  }
  require_brokers();
  site_.client_id = client_value(site_, "client.id");
  site_.connect_timeout = milliseconds("socket.connection.setup.timeout.ms");
  site_.request_timeout = milliseconds("request.timeout.ms");
  std::vector<Problem> problems;
  if (!has_errors(document_.problems()))
    site_.security = login::read_client_security(site_.properties, problems);
  for (Problem& problem : problems) report(problem.severity, problem.key, std::move(problem.message));
}

bool ClientFile::is_false(const std::string& key) const {
  return properties::parse_boolean(value(key)) == false;
}

std::string ClientFile::value(const std::string& key) const {
  const auto found = site_.properties.find(key);
  return found == site_.properties.end() ? "" : found->second;
}

void ClientFile::report(Severity severity, const std::string& key, std::string message) {
  const Entry* entry = document_.find(key);
  document_.report({key, std::move(message), severity, entry != nullptr ? entry->line : 0});
}

void ClientFile::pass_on(std::vector<Problem>& problems) const {
  std::ranges::copy(document_.problems(), std::back_inserter(problems));
}

void ClientFile::read(const Entry& entry) {
  const Key* key = find_key(entry.key);
  const auto* explained = std::ranges::find(explained_keys, entry.key, &Renaming::first);
  const bool of_group =
      entry.key == "group.id" || entry.key == "session.timeout.ms" || entry.key == "heartbeat.interval.ms";
  if (key != nullptr && (is_client_key(*key) || of_group)) {
    if (const auto& value = document_.value(entry, key->type)) site_.properties[entry.key] = *value;
    if (key->effect == Effect::missing && !entry.value.empty())
      document_.warn(entry, std::string{key->meaning});
  } else if (explained != explained_keys.end()) {
    document_.warn(entry, std::string{explained->second});
  } else if (!entry.key.starts_with("config.providers")) {
    document_.report({is_safe_to_name(entry) ? entry.key : "",
                      "has no effect: it is not a key of Kafka's clients, or a newer key replaces it",
                      Severity::warning, entry.line});
  }
}

void ClientFile::require_brokers() {
  if (states("bootstrap.servers")) {
    if (document_.find("bootstrap.servers")->value.empty())
      report(Severity::error, "bootstrap.servers", "it is empty; give host:port");
  } else if (states("zookeeper.connect")) {
    report(Severity::error, "zookeeper.connect",
           "Twinlog does not speak to ZooKeeper: add bootstrap.servers=host:port. If the group's committed "
           "offsets "
           "are kept "
           "in ZooKeeper, first set them in Kafka with kafka-consumer-groups.sh --reset-offsets");
  } else {
    report(Severity::error, "bootstrap.servers", "it is missing; add bootstrap.servers=host:port");
  }
}

Duration ClientFile::milliseconds(const std::string& key) const {
  return Duration{properties::parse_integer(client_value(site_, key)).value_or(0)};
}

}  // namespace twinlog::mirror
