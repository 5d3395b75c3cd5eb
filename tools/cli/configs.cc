#include "tools/kafka_tools/admin/configs.h"

#include "common/config/values.h"
#include "tools/cli/site_command.h"
#include "tools/kafka_tools/admin/asking.h"
#include "tools/kafka_tools/admin/users.h"

namespace twinlog::cli {
namespace {

constexpr std::string_view entity_options =
    "--entity-type --topic --broker --broker-defaults --broker-logger --group --user --client-metrics";

struct ConfigsOptions : SiteOptions {
  bool describe = false;
  bool alter = false;
  std::string type;
  std::string name;
  bool is_default = false;
  bool broker_defaults = false;
  admin::Pairs shortcuts;  // Names, by entity type.
  bool all = false;
  std::vector<std::string> added;
  std::string added_file;
  std::vector<std::string> deleted;
  bool force = false;
};

// The type, and the name: none for all of that type, and empty for the default.
std::pair<std::string, std::optional<std::string>> entity_of(const ConfigsOptions& options,
                                                             const std::vector<Argument>& own) {
  const std::string given = one_of(own, entity_options);
  const std::string naming = at_most_one_of(own, "--entity-name --entity-default");
  if (given != "--entity-type" && !naming.empty())
    throw Error("{} goes with --entity-type, not {}", naming, given);
  for (const auto& [type, name] : options.shortcuts) {
    if (!name.empty()) return {type, name};
  }
  if (options.is_default && options.type != "brokers")
    throw Error("--entity-default is for --entity-type brokers");
  if (options.is_default || options.broker_defaults) return {"brokers", ""};
  return {options.type, options.name.empty() ? std::nullopt : std::optional{options.name}};
}

client::ConfigChanges changes_of(const ConfigsOptions& options) {
  client::ConfigChanges changes;
  if (!options.added_file.empty()) {
    for (const auto& [key, value] : admin::load_pairs(options.added_file)) changes[key] = value;
  }
  for (const std::string& list : options.added) {
    for (const auto& [key, value] : admin::parse_config_list(list)) changes[key] = value;
  }
  for (const std::string& list : options.deleted) {
    if (list.find('=') != std::string::npos) throw Error("--delete-config takes keys without values");
    for (const std::string& key : properties::parse_list(list)) {
      if (changes[key]) throw Error("{} is both added and deleted", key);
    }
  }
  if (changes.empty())
    throw Error("--alter needs a setting in --add-config, --add-config-file or --delete-config");
  return changes;
}

admin::Answer act(const ConfigsOptions& options, const std::vector<Argument>& own, const Site& site) {
  const std::string action = one_of(own, "--describe --alter");
  allow_only(own, action,
             fmt::format("{} --entity-name --entity-default {}", entity_options,
                         options.alter ? "--add-config --add-config-file --delete-config --force" : "--all"));
  const auto [type, name] = entity_of(options, own);
  if (options.alter && !name) throw Error("--alter needs --entity-name, or for brokers --entity-default");
  if (type == "users") {
    if (options.describe) return admin::ask(site, admin::describe_users, name);
    return admin::ask_once(site, admin::alter_user, *name, admin::parse_credentials(changes_of(options)));
  }
  const admin::Entity entity{admin::parse_entity_type(type), name};
  if (options.describe) return admin::ask(site, admin::describe_entities, entity, options.all);
  return admin::ask(site, admin::alter_entity, entity, changes_of(options));
}

}  // namespace

Command configs_command() {
  const auto options = std::make_shared<ConfigsOptions>();
  const auto shortcut = [&](std::string name, const std::string& type) {
    return Argument{std::move(name), fmt::format("Short for --entity-type {} --entity-name.", type),
                    &options->shortcuts[type]};
  };
  const std::vector<Argument> own{
      {"--describe", "Show what is set.", &options->describe},
      {"--alter", "Change it.", &options->alter},
      {"--entity-type", "topics, brokers, groups, users, broker-loggers or client-metrics.", &options->type},
      {"--entity-name", "Its name, or a broker's id. Without it, --describe shows all.", &options->name},
      {"--entity-default", "The settings of all brokers.", &options->is_default},
      shortcut("--topic", "topics"),
      shortcut("--broker", "brokers"),
      shortcut("--group", "groups"),
      shortcut("--user", "users"),
      shortcut("--broker-logger", "broker-loggers"),
      shortcut("--client-metrics", "client-metrics"),
      {"--broker-defaults", "Short for --entity-type brokers --entity-default.", &options->broker_defaults},
      {"--all", "Show inherited settings and defaults too.", &options->all},
      repeatable("--add-config", "KEY=VALUE,KEY=[A,B]. For a user, SCRAM-SHA-512=[password=...].",
                 options->added),
      {"--add-config-file", "A properties file of settings, which keeps secrets off the command line.",
       &options->added_file},
      repeatable("--delete-config", "Keys, separated by commas.", options->deleted),
      {"--force", "No effect: nothing is asked.", &options->force}};
  return admin_command(
      {.name = "configs",
       .summary = "Show and change the settings of topics, brokers and groups, and users' passwords.",
       .example = "twinlog configs --bootstrap-server localhost:9092 --alter --topic orders --add-config "
                  "retention.ms=86400000"},
      options, own, act);
}

}  // namespace twinlog::cli
