#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "common/base/log.h"
#include "common/config/properties.h"
#include "common/config/values.h"
#include "console/broker_keys.h"
#include "engine/engine.h"
#include "mirror/config/mirror_file.h"
#include "tools/cli/command.h"
#include "tools/cli/service.h"

namespace twinlog::cli {
namespace {

struct BrokerOptions {
  std::string file;
  std::vector<std::string> overrides;
  std::string site;
  bool recovers = false;
};

// The broker's keys, and where each was set. The last to set one wins.
struct Sources {
  engine::Properties values;
  std::map<std::string, std::string> places;

  void set(const std::string& key, std::string_view value, std::string place) {
    values[key] = properties::trim(value);
    places[key] = std::move(place);
  }
};

void add_file(Sources& sources, const std::string& file) {
  try {
    for (const properties::Entry& entry : properties::load(file)) {
      if (!entry.has_separator && entry.value.empty()) {
        throw properties::syntax_error(entry.line,
                                       "this is not a setting: write key=value, or start the line with #");
      }
      sources.set(entry.key, entry.value, fmt::format("{}:{}", file, entry.line));
    }
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::syntax)) throw;
    throw Error("{}:{}: {}", file, fault.line(), fault.what());
  }
}

void add_embedded_site(Sources& sources, const BrokerOptions& options) {
  const mirror::MirrorFile file = mirror::load_mirror_file(options.file, {options.site});
  const auto site = std::ranges::find(file.engines, options.site, &mirror::EmbeddedEngine::alias);
  // Its flows' problems, such as another site's missing secret, do not keep the site from serving.
  for (const Problem& problem : file.problems) {
    const bool matters = site == file.engines.end() || problem.key.starts_with(options.site + ".engine.");
    if (problem.severity == Severity::error && matters) throw Error("{}", to_string(options.file, problem));
  }
  if (site == file.engines.end())
    throw Error("{0} does not embed the site {1}; that takes {1}.engine.enabled = true", options.file,
                options.site);
  sources.set("http.listen", "", options.file);  // The address is the mirror's.
  for (const auto& [key, value] : site->keys) sources.set(key, value, options.file);
}

void add_environment(Sources& sources) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const std::size_t equals = text.find('=');
    const std::string_view name = text.substr(0, equals);
    const std::string_view value = text.substr(equals + 1);
    if (const auto key = engine::key_of_variable(name)) {
      sources.set(*key, value, std::string{name});
    } else if (const auto file = engine::jaas_file_in(value); file && name == "KAFKA_OPTS") {
      sources.set(engine::jaas_file_key, *file, std::string{name});
    }
  }
}

void add_override(Sources& sources, std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) throw Error("--override takes key=value, such as num.partitions=3");
  sources.set(std::string{properties::trim(text.substr(0, equals))}, text.substr(equals + 1), "--override");
}

Sources read_sources(const BrokerOptions& options) {
  Sources sources;
  if (!options.site.empty()) {
    add_embedded_site(sources, options);
  } else {
    if (!options.file.empty()) add_file(sources, options.file);
    add_environment(sources);
  }
  for (const std::string& text : options.overrides) add_override(sources, text);
  return sources;
}

// Nothing if there are mistakes, which it prints.
std::optional<console::BrokerKeys> read_keys(const BrokerOptions& options) {
  const Sources sources = read_sources(options);
  console::BrokerKeys keys = console::split_broker_keys(sources.values);
  for (const auto& [key, reason, severity, line] : keys.errors) {
    const auto place = sources.places.find(key);
    fmt::print(stderr, "twinlog: {}{}: {}\n", place == sources.places.end() ? "" : place->second + ": ", key,
               reason);
  }
  if (!keys.errors.empty()) return std::nullopt;
  return keys;
}

void reload(const BrokerOptions& options, const engine::Properties& running,
            const std::function<void(const console::BrokerKeys&)>& apply) {
  try {
    const std::optional<console::BrokerKeys> keys = read_keys(options);
    if (!keys) throw Error("they have errors");
    if (keys->engine != running)
      log::warning(
          "broker keys stay as they were until a restart; `twinlog configs` changes most while it runs");
    apply(*keys);
    log::info("reloaded the http settings");
  } catch (const Error& failure) {
    log::error("the settings from before stay in force: {}", failure.what());
  }
}

int recover(const BrokerOptions& options) {
  const std::optional<console::BrokerKeys> keys = read_keys(options);
  if (!keys) return 1;
  fmt::print(
      "This node is now the cluster's only controller, and knows {} topic(s). Start it, and then the "
      "others.\n",
      engine::recover_controller(keys->engine));
  return 0;
}

int run(const BrokerOptions& options) {
  if (options.recovers) return recover(options);
  Service service;
  const std::optional<console::BrokerKeys> keys = read_keys(options);
  if (!keys) return 1;
  const std::string site = options.site.empty() ? "local" : options.site;
  const mirror::StatusRegistry no_flows;
  console::Console console{{.http = keys->http}, no_flows, TWINLOG_VERSION};
  const engine::Engine engine{keys->engine, service.on_failure()};
  const Address& address = engine.addresses().front();
  const auto subject = [&](const console::BrokerKeys& now) {
    return engine.is_broker() ? console_config_of(now, site, address)
                              : console::ConsoleConfig{.http = now.http};
  };
  const auto apply = [&](const console::BrokerKeys& now) { console.apply(subject(now)); };
  console.show(subject(*keys));
  return service.run(
      console,
      {.name = "broker",
       .engines = {{site, &engine}},
       .reload = [&] { reload(options, keys->engine, apply); },
       .look_after =
           [&] { return engine.is_ready() ? "Serving at " + to_string(address) : "Joining the cluster"; }});
}

}  // namespace

Command broker_command() {
  const auto options = std::make_shared<BrokerOptions>();
  return {.name = "broker",
          .summary = "Run the engine as a Kafka broker, alone or as a node of a cluster.",
          .example = "twinlog broker server.properties",
          .arguments =
              {{"FILE", "Kafka's broker keys. KAFKA_* variables override them, and suffice alone.",
                &options->file},
               {"--override", "key=value, which overrides the file and the variables.", &options->overrides},
               {"--site", "FILE is a mirror's file: run this embedded site of it alone.", &options->site},
               {"--recover",
                "After losing most controllers for good: make this stopped one the only one, and exit.",
                &options->recovers}},
          .run = [options] { return run(*options); }};
}

}  // namespace twinlog::cli
