#include "mirror/maker1/job.h"

#include <algorithm>
#include <array>

#include "common/properties/values.h"
#include "mirror/config/document.h"
#include "mirror/config/read_site.h"

namespace twinlog::mirror::maker1 {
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
             "has no effect: brokers are found through bootstrap.servers, and positions are read from Kafka"},
    Renaming{"queue.enqueue.timeout.ms",
             "has no effect: Twinlog waits for the target, and never drops a record for want of room"},
    Renaming{"producer.type",
             "has no effect: a position is never committed before its records are acknowledged"},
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

class ClientFile {
 public:
  ClientFile(std::string_view text, const std::string& alias)
      : document_(with_present_names(properties::parse(text))), site_{.alias = alias} {
    for (const Entry* entry : document_.with_prefix("")) read(*entry);
    for (const std::string& item : properties::parse_list(value("bootstrap.servers"))) {
      if (const std::optional<Address> address = parse_address(item)) site_.bootstrap.push_back(*address);
    }
    require_brokers();
    site_.client_id = client_value(site_, "client.id");
    site_.connect_timeout = milliseconds("socket.connection.setup.timeout.ms");
    site_.request_timeout = milliseconds("request.timeout.ms");
    std::vector<security::Problem> problems;
    if (!has_errors(document_.problems()))
      site_.security = security::read_client_security(site_.properties, problems);
    for (security::Problem& problem : problems)
      report(Severity::error, problem.key, std::move(problem.message));
  }

  [[nodiscard]] const client::SiteSettings& site() const { return site_; }
  [[nodiscard]] bool states(const std::string& key) const { return document_.find(key) != nullptr; }
  [[nodiscard]] bool is_false(const std::string& key) const {
    return properties::parse_boolean(value(key)) == false;
  }
  [[nodiscard]] std::string value(const std::string& key) const {
    const auto found = site_.properties.find(key);
    return found == site_.properties.end() ? "" : found->second;
  }

  void report(Severity severity, const std::string& key, std::string message) {
    const Entry* entry = document_.find(key);
    document_.report({severity, entry != nullptr ? entry->line : 0, key, std::move(message)});
  }
  void pass_on(std::vector<Problem>& problems) const {
    std::ranges::copy(document_.problems(), std::back_inserter(problems));
  }

 private:
  void read(const Entry& entry) {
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
      document_.report({Severity::warning, entry.line, is_safe_to_name(entry) ? entry.key : "",
                        "has no effect: it is not a key of Kafka's clients, or a newer key replaces it"});
    }
  }

  void require_brokers() {
    if (states("bootstrap.servers")) {
      if (document_.find("bootstrap.servers")->value.empty())
        report(Severity::error, "bootstrap.servers", "it is empty; give host:port");
    } else if (states("zookeeper.connect")) {
      report(Severity::error, "zookeeper.connect",
             "Twinlog does not speak to ZooKeeper: add bootstrap.servers=host:port. If the group's positions "
             "are kept "
             "in ZooKeeper, first set them in Kafka with kafka-consumer-groups.sh --reset-offsets");
    } else {
      report(Severity::error, "bootstrap.servers", "it is missing; add bootstrap.servers=host:port");
    }
  }

  [[nodiscard]] Duration milliseconds(const std::string& key) const {
    return Duration{properties::parse_integer(client_value(site_, key)).value_or(0)};
  }

  Document document_;
  client::SiteSettings site_;
};

// Both are offered, so that the group can still hold members of the old tool.
std::string assignors(ClientFile& file) {
  const std::string key = "partition.assignment.strategy";
  const std::string stated = properties::lower_case(file.value(key));
  const std::size_t range = stated.find("range");
  const std::size_t round_robin = stated.find("roundrobin");
  if (!stated.empty() && range == std::string::npos && round_robin == std::string::npos) {
    file.report(Severity::warning, key,
                "Twinlog assigns by range or round robin only; stop the old tool before it starts");
  }
  return round_robin < range ? "roundrobin,range" : "range,roundrobin";
}

// As the old tool cleans a pattern.
std::vector<std::string> patterns_of(std::string text) {
  std::erase(text, ' ');
  std::ranges::replace(text, ',', '|');
  text.erase(0, text.find_first_not_of("\"'"));
  text.erase(text.find_last_not_of("\"'") + 1);
  return text.empty() ? std::vector<std::string>{} : std::vector{text};
}

}  // namespace

Source read_source(std::string_view text, const std::string& alias, std::vector<Problem>& problems) {
  ClientFile file{text, alias};
  Source source{.site = file.site(),
                .config = rdkafka::consumer_config(file.site()),
                .skips_internal_topics = !file.is_false("exclude.internal.topics")};
  if (file.value("group.id").empty()) {
    file.report(Severity::error, "group.id",
                "it is missing; name the group whose positions the copy resumes from");
  }
  const std::string reset = properties::lower_case(file.value("auto.offset.reset"));
  source.config["auto.offset.reset"] = reset.empty() ? "latest" : reset == "none" ? "error" : reset;
  source.config["group.id"] = file.value("group.id");
  source.config["isolation.level"] = properties::lower_case(client_value(file.site(), "isolation.level"));
  source.config["partition.assignment.strategy"] = assignors(file);
  file.pass_on(problems);
  return source;
}

Target read_target(std::string_view text, const std::string& alias, std::vector<Problem>& problems) {
  ClientFile file{text, alias};
  Target target{.site = file.site(),
                .config = rdkafka::producer_config(file.site()),
                .idempotent = !file.is_false("enable.idempotence")};
  target.config["partitioner"] = "murmur2_random";  // Java's choice for a key.
  target.config["allow.auto.create.topics"] = "true";
  if (const std::string codec = properties::lower_case(file.value("compression.type")); !codec.empty()) {
    target.config["compression.type"] = codec;
  }
  if (const std::string acks = file.value("acks"); acks == "0" || acks == "1") {
    file.report(Severity::warning, "acks",
                "Twinlog waits for all in-sync replicas, whatever acks or request.required.acks says");
  }
  if (const std::string java_class = file.value("partitioner.class");
      !java_class.empty() && !java_class.ends_with(".DefaultPartitioner")) {
    file.report(
        Severity::error, "partitioner.class",
        fmt::format(
            "Twinlog has no equivalent of the Java class {}; `twinlog mirror` keeps each record's partition",
            java_class));
  }
  file.pass_on(problems);
  return target;
}

bool has_errors(const std::vector<Problem>& problems) {
  return std::ranges::count(problems, Severity::error, &Problem::severity) > 0;
}

NameFilter read_topic_filter(const std::string& include, const std::string& exclude) {
  std::vector<std::string> included = patterns_of(include);
  std::vector<std::string> excluded = patterns_of(exclude);
  if (included.empty() && excluded.empty())
    throw Error("name the topics to copy with --include, --whitelist or --blacklist");
  if (included.empty()) included = {".*"};
  return {std::move(included), std::move(excluded)};
}

}  // namespace twinlog::mirror::maker1
