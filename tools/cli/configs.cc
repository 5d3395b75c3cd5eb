#include "tools/kafka_tools/admin/configs.h"

#include <algorithm>
#include "common/config/values.h"
#include "tools/cli/site_command.h"
#include "tools/kafka_tools/admin/quotas.h"
#include "tools/kafka_tools/admin/run_on_site.h"
#include "tools/kafka_tools/admin/users.h"

namespace twinlog::cli {
namespace {

constexpr std::string_view entity_options =
    "--entity-type --topic --broker --broker-defaults --broker-logger --group --user --user-defaults "
    "--client --client-defaults --client-metrics";

struct ConfigsOptions : SiteOptions {
  bool describe = false;
  bool alter = false;
  std::vector<std::string> types;  // Two for a user and a client id.
  std::vector<std::string> names;
  bool is_default = false;
  bool broker_defaults = false;
  bool user_defaults = false;
  bool client_defaults = false;
  admin::Pairs shortcuts;  // Names, by entity type.
  bool all = false;
  std::vector<std::string> added;
  std::string added_file;
  std::vector<std::string> deleted;
  bool force = false;

  [[nodiscard]] std::string type() const { return types.empty() ? "" : types.front(); }
  [[nodiscard]] std::string name() const { return names.empty() ? "" : names.front(); }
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
  if (options.is_default && options.type() != "brokers")
    throw Error("--entity-default is for --entity-type brokers, users or clients");
  if (options.is_default || options.broker_defaults) return {"brokers", ""};
  return {options.type(), options.name().empty() ? std::nullopt : std::optional{options.name()}};
}

admin::QuotaSelection user_and_client_of(const ConfigsOptions& options) {
  const std::set<std::string> types{options.types.begin(), options.types.end()};
  if (options.types.size() != 2 || types != std::set<std::string>{"clients", "users"})
    throw Error("give one --entity-type and one --entity-name; only users and clients go together");
  if (options.is_default || options.names.size() != (options.alter || !options.names.empty() ? 2U : 0U))
    throw Error("name both, or write --user or --user-defaults, and --client or --client-defaults");
  admin::QuotaSelection selection;
  for (std::size_t index = 0; index < 2; ++index) {
    selection[options.types[index] == "users" ? protocol::quota_user : protocol::quota_client_id] =
        options.names.empty() ? std::nullopt : std::optional{options.names[index]};
  }
  return selection;
}

// Empty unless the options name users or clients, and nothing else.
admin::QuotaSelection quota_selection_of(const ConfigsOptions& options, const std::vector<Argument>& own) {
  at_most_one_of(own, "--user --user-defaults");
  at_most_one_of(own, "--client --client-defaults");
  if (options.types.size() > 1 || options.names.size() > 1) {
    one_of(own, entity_options);
    return user_and_client_of(options);
  }
  const std::string naming = at_most_one_of(own, "--entity-name --entity-default");
  if (options.type() == "users" || options.type() == "clients") {
    one_of(own, entity_options);
    const char* type = options.type() == "users" ? protocol::quota_user : protocol::quota_client_id;
    return {
        {type, options.name().empty() && !options.is_default ? std::nullopt : std::optional{options.name()}}};
  }
  admin::QuotaSelection selection;
  const std::string& user = options.shortcuts.at("users");
  const std::string& client_id = options.shortcuts.at("clients");
  if (!user.empty() || options.user_defaults) selection[protocol::quota_user] = user;
  if (!client_id.empty() || options.client_defaults) selection[protocol::quota_client_id] = client_id;
  const std::string other = at_most_one_of(
      own, "--entity-type --topic --broker --broker-defaults --broker-logger --group --client-metrics");
  if (!selection.empty() && !(other + naming).empty())
    throw Error("{} does not go with --user or --client", other.empty() ? naming : other);
  return selection;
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

report::Report act_on_users_or_clients(const ConfigsOptions& options, const admin::QuotaSelection& selection,
                                       const Site& site) {
  const auto& [type, name] = *selection.begin();
  const bool may_have_credentials = selection.size() == 1 && type == protocol::quota_user && name != "";
  if (options.describe && may_have_credentials) return admin::ask(site, admin::describe_users, name);
  if (options.describe) return admin::ask(site, admin::describe_quotas, selection);
  if (!name) throw Error("--alter needs --entity-name or --entity-default");
  const client::ConfigChanges changes = changes_of(options);
  const bool has_only_quotas =
      std::ranges::all_of(changes, [](const auto& each) { return admin::is_quota_key(each.first); });
  if (has_only_quotas || !may_have_credentials)
    return admin::ask(site, admin::alter_quotas, selection, changes);
  return admin::ask_once(site, admin::alter_user, *name, admin::parse_credentials(changes));
}

report::Report act(const ConfigsOptions& options, const std::vector<Argument>& own, const Site& site) {
  const std::string action = one_of(own, "--describe --alter");
  allow_only(own, action,
             fmt::format("{} --entity-name --entity-default {}", entity_options,
                         options.alter ? "--add-config --add-config-file --delete-config --force" : "--all"));
  if (const admin::QuotaSelection selection = quota_selection_of(options, own); !selection.empty())
    return act_on_users_or_clients(options, selection, site);
  const auto [type, name] = entity_of(options, own);
  if (options.alter && !name) throw Error("--alter needs --entity-name, or for brokers --entity-default");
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
      repeatable("--entity-type",
                 "topics, brokers, groups, users, clients, broker-loggers or client-metrics.",
                 options->types),
      repeatable("--entity-name", "Its name, or a broker's id. Without it, --describe shows all.",
                 options->names),
      {"--entity-default", "The settings of all brokers, or the default quotas.", &options->is_default},
      shortcut("--topic", "topics"),
      shortcut("--broker", "brokers"),
      shortcut("--group", "groups"),
      shortcut("--user", "users"),
      {"--client", "A client id, for quotas. It may go with --user.", &options->shortcuts["clients"]},
      {"--user-defaults", "Like --user, for the default quotas.", &options->user_defaults},
      {"--client-defaults", "Like --client, for the default quotas.", &options->client_defaults},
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
       .summary = "Show and change the settings of topics, brokers and groups, quotas, and users' passwords.",
       .example = "twinlog configs --bootstrap-server localhost:9092 --alter --topic orders --add-config "
                  "retention.ms=86400000"},
      options, own, act);
}

}  // namespace twinlog::cli
