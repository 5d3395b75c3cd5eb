#include "tools/kafka_tools/admin/quorum.h"

#include "tools/cli/site_command.h"

namespace twinlog::cli {
namespace {

struct QuorumOptions : SiteOptions {
  std::string controllers;
  bool status = false;
  bool replication = false;
  std::string removed;
  std::string unregistered;
};

BrokerId id_of(const std::string& text, std::string_view option) {
  return BrokerId{static_cast<std::int32_t>(admin::parse_number(text, option, 0, admin::max_int32))};
}

report::Report act(const QuorumOptions& options, const std::vector<Argument>& own, const Site& settings) {
  const std::string action =
      at_most_one_of(own, "--status --replication --remove-controller --unregister-broker");
  const admin::QuorumSite site{settings, !options.controllers.empty()};
  if (!options.removed.empty()) return admin::remove_controller(site, id_of(options.removed, action));
  if (!options.unregistered.empty())
    return admin::unregister_broker(site, id_of(options.unregistered, action));
  return admin::describe_quorum(
      site, options.replication ? admin::QuorumView::replication : admin::QuorumView::status);
}

}  // namespace

Command quorum_command() {
  const auto options = std::make_shared<QuorumOptions>();
  const std::vector<Argument> own{
      {"--bootstrap-controller", "Controllers, as HOST:PORT, in place of brokers.", &options->controllers},
      {"--status", "Show the active controller, the voters and the observers. This is the default.",
       &options->status},
      {"--replication", "Show how far each node has read the metadata.", &options->replication},
      {"--remove-controller", "Take the node with this id out of the quorum.", &options->removed},
      {"--unregister-broker", "Forget the stopped broker with this id, which must hold no replica.",
       &options->unregistered}};
  Command command =
      admin_command({.name = "quorum",
                     .summary = "Show a cluster's controllers, and retire a controller or a broker.",
                     .example = "twinlog quorum --bootstrap-server localhost:9092 --replication"},
                    options, own, act);
  command.run = [options, run = command.run] {
    if (options->file == "describe") options->file.clear();  // Kafka's tool has that word before its options.
    std::string& addresses = options->keys_of_options["bootstrap.servers"];
    if (!options->controllers.empty() && !std::exchange(addresses, options->controllers).empty())
      throw Error("--bootstrap-server and --bootstrap-controller do not go together; give one");
    return run();
  };
  return command;
}

}  // namespace twinlog::cli
