#pragma once

// What the everyday tools share: naming a site, choosing an action and printing the result.

#include <memory>

#include "common/client/site_settings.h"
#include "common/report/report.h"
#include "mirror/config/flow_keys.h"
#include "tools/cli/command.h"
#include "tools/kafka_tools/admin/option_values.h"

namespace twinlog::cli {

namespace admin = mirror::admin;
using Site = client::SiteSettings;

struct SiteOptions {
  std::string file;
  std::string site;
  std::string client_file;
  std::vector<std::string> client_properties;
  admin::Pairs keys_of_options;  // Client keys that have options of their own. Empty if not given.
  std::string zookeeper;
  bool json = false;

  // The options that name the site, then `own`. The two strings hold further names for --command-config and
  // --command-property, each after a comma.
  std::vector<Argument> with(const std::vector<Argument>& own, const std::string& more_config_names = "",
                             const std::string& more_property_names = "");
  Argument json_argument() { return {"--json", "Print JSON in place of tables.", &json}; }
  // An option that stands for a key of Kafka's clients.
  Argument client_key(std::string name, const std::string& key);

  // Reads the site's settings, runs the tool, prints its result and returns the exit status.
  int run(mirror::ClientRole role, const std::function<report::Report(const Site&)>& tool) const;
};

// Completes a command that has only its name, summary and example. `own` points into `options`.
template <class Options>
Command admin_command(Command command, const std::shared_ptr<Options>& options,
                      const std::vector<Argument>& own,
                      report::Report (*act)(const Options&, const std::vector<Argument>&, const Site&)) {
  command.arguments = options->with(own);
  command.arguments.push_back(options->json_argument());
  command.run = [=] {
    return options->run(mirror::ClientRole::target_admin,
                        [&](const Site& site) { return act(*options, own, site); });
  };
  return command;
}

// An option that may be given several times, with one value each.
Argument repeatable(std::string name, std::string help, std::vector<std::string>& values);
// An option whose value may be left out.
Argument with_optional_value(Argument argument, std::string when_alone);

// Which of the options in `names`, separated by blanks, is given. Both throw Error if several are.
std::string one_of(const std::vector<Argument>& arguments, std::string_view names);
std::string at_most_one_of(const std::vector<Argument>& arguments, std::string_view names);
// Throws Error if an option is given that `action` does not take, so that none is passed over in silence.
void allow_only(const std::vector<Argument>& arguments, std::string_view action, std::string_view names);

// Nothing if the option is not given.
std::optional<std::int64_t> number_of(const std::string& text, std::string_view option, std::int64_t lowest,
                                      std::int64_t highest = admin::max_count);

// The settings of --property, over those of a file.
admin::Pairs format_settings(const std::string& path, const std::vector<std::string>& typed);
void warn_of_unread(const admin::Pairs& format_settings);

}  // namespace twinlog::cli
