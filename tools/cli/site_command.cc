#include "tools/cli/site_command.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "mirror/config/value_check.h"
#include "tools/cli/flow_command.h"
#include "tools/kafka_tools/admin/client_sources.h"

namespace twinlog::cli {
namespace {

std::string_view first_name(const Argument& argument) { return admin::split(argument.name, ",").front(); }

bool is_given(const Argument& argument) {
  return std::visit([]<class Value>(Value* value) { return *value != Value{}; }, argument.target);
}

bool is_among(const Argument& argument, std::string_view names) {
  return std::ranges::count(admin::split(names, " "), first_name(argument)) > 0;
}

void complain(std::string_view line) { std::cerr << "twinlog: " << printable(line) << '\n'; }

// A socket would otherwise take the number of a closed stream, and be read as input or get the output.
void occupy_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) throw Error("cannot open /dev/null");
  }
}

Site read_site(const SiteOptions& options, Site mirrored) {
  admin::ClientSources sources{.mirrored = std::move(mirrored),
                               .path = options.client_file,
                               .typed = admin::parse_pairs(options.client_properties, "--command-property")};
  if (!sources.path.empty()) sources.file = admin::load_entries(sources.path);
  for (const auto& [key, value] : options.keys_of_options) {
    if (!value.empty()) sources.typed[key] = value;
  }
  std::vector<std::string> warnings;
  Site site = admin::read_client(sources, warnings);
  for (const std::string& warning : warnings) std::cerr << warning << '\n';
  return site;
}

}  // namespace

std::vector<Argument> SiteOptions::with(const std::vector<Argument>& own,
                                        const std::string& more_config_names,
                                        const std::string& more_property_names) {
  std::vector<Argument> arguments{
      {"FILE", "A mirror file, for the address and credentials of --site.", &file},
      {"--site", "The site in that file.", &site},
      {"--bootstrap-server,--broker-list", "Brokers, as HOST:PORT, separated by commas.",
       &keys_of_options["bootstrap.servers"]},
      {"--command-config" + more_config_names, "A properties file of Kafka's Java clients.", &client_file},
      repeatable("--command-property" + more_property_names, "KEY=VALUE, which beats that file.",
                 client_properties)};
  arguments.insert(arguments.end(), own.begin(), own.end());
  arguments.push_back({"--zookeeper", "Refused: use --bootstrap-server.", &zookeeper});
  return arguments;
}

Argument SiteOptions::client_key(std::string name, const std::string& key) {
  return {std::move(name), fmt::format("The client's {}.", key), &keys_of_options[key]};
}

int SiteOptions::run(mirror::ClientRole role, const std::function<report::Report(const Site&)>& tool) const {
  occupy_standard_streams();
  if (!zookeeper.empty())
    throw Error(
        "Twinlog does not speak to ZooKeeper; replace --zookeeper with --bootstrap-server and a broker's "
        "HOST:PORT");
  if (file.empty() && !site.empty())
    throw Error("--site needs a mirror file: put its path right after the command");
  if (file.empty()) return print(tool(read_site(*this, {})), json);
  if (site.empty() && !keys_of_options.at("bootstrap.servers").empty())
    throw Error(
        "a word belongs to no option; repeat the option for each value, or add --site if it is a mirror "
        "file");
  const mirror::FlowLoader loader{file, properties::read_file(file)};
  try {
    return print(tool(read_site(*this, loader.load_site(site, role))), json);
  } catch (const Error& failure) {
    throw Error("{}", with_cure(loader, failure.what()));
  }
}

Argument repeatable(std::string name, std::string help, std::vector<std::string>& values) {
  return {.name = std::move(name),
          .help = std::move(help) + " Repeatable.",
          .target = &values,
          .one_at_a_time = true};
}

Argument with_optional_value(Argument argument, std::string when_alone) {
  argument.when_alone = std::move(when_alone);
  return argument;
}

std::string at_most_one_of(const std::vector<Argument>& arguments, std::string_view names) {
  std::vector<std::string> given;
  for (const Argument& argument : arguments) {
    if (is_given(argument) && is_among(argument, names)) given.emplace_back(first_name(argument));
  }
  if (given.size() > 1) throw Error("{} do not go together; give one", mirror::join(given, " and "));
  return given.empty() ? "" : given.front();
}

std::string one_of(const std::vector<Argument>& arguments, std::string_view names) {
  std::string given = at_most_one_of(arguments, names);
  const std::vector<std::string_view> all = admin::split(names, " ");
  if (given.empty()) throw Error("give one of {}", mirror::join({all.begin(), all.end()}, " or "));
  return given;
}

void allow_only(const std::vector<Argument>& arguments, std::string_view action, std::string_view names) {
  for (const Argument& argument : arguments) {
    if (is_given(argument) && first_name(argument) != action && !is_among(argument, names))
      throw Error("{} does not take {}", action, first_name(argument));
  }
}

std::optional<std::int64_t> number_of(const std::string& text, std::string_view option, std::int64_t lowest,
                                      std::int64_t highest) {
  if (text.empty()) return std::nullopt;
  return admin::parse_number(text, option, lowest, highest);
}

admin::Pairs format_settings(const std::string& path, const std::vector<std::string>& typed) {
  admin::Pairs settings = admin::parse_pairs(typed, "--property");
  if (!path.empty()) settings.merge(admin::load_pairs(path));
  return settings;
}

void warn_of_unread(const admin::Pairs& format_settings) {
  for (const auto& [key, value] : format_settings)
    complain(fmt::format(
        "warning: --property {} has no effect here; a client's key goes in --command-property", key));
}

}  // namespace twinlog::cli
