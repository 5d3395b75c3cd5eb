#include "tools/kafka_tools/admin/reassign.h"

#include "common/config/values.h"
#include "tools/cli/site_command.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::cli {
namespace {

struct ReassignOptions : SiteOptions {
  bool generate = false;
  bool execute = false;
  bool verify = false;
  bool cancel = false;
  bool list = false;
  std::string plan_file;
  std::string topics_file;
  std::string topics;
  std::string brokers;
  std::string factor;
  std::string throttle;
  admin::Reassignment flags;
};

admin::Reassignment read_reassignment(const ReassignOptions& options) {
  admin::Reassignment wanted = options.flags;
  if (!options.plan_file.empty())
    wanted.plan = admin::parse_replica_plan(properties::read_file(options.plan_file), options.plan_file);
  if (!options.topics_file.empty())
    wanted.topics =
        admin::parse_topics_to_move(properties::read_file(options.topics_file), options.topics_file);
  for (const std::string& topic : properties::parse_list(options.topics)) wanted.topics.insert(topic);
  wanted.brokers = admin::parse_brokers(options.brokers, "--broker-list");
  wanted.factor = number_of(options.factor, "--replication-factor", 1, admin::max_int32);
  if (!options.throttle.empty() && options.throttle != "-1") {
    wanted.throttle = properties::parse_bytes(options.throttle);
    if (wanted.throttle.value_or(0) <= 0)
      throw Error("--throttle takes bytes a second, such as 50000000 or 50M");
  }
  return wanted;
}

report::Report act(const ReassignOptions& options, const std::vector<Argument>& own, const Site& site) {
  const std::string action = one_of(own, "--generate --execute --verify --cancel --list");
  if (options.list) {
    allow_only(own, action, "");
    return admin::ask(site, admin::list_reassignments);
  }
  std::string allowed =
      one_of(own, options.generate ? "--topics-to-move-json-file --topic"
                                   : "--reassignment-json-file --topics-to-move-json-file --topic");
  const bool has_plan = !options.plan_file.empty();
  if (options.generate || (options.execute && !has_plan))
    allowed += " --broker-list --replication-factor --disable-rack-aware";
  if (options.execute) allowed += " --throttle --additional --disallow-replication-factor-change";
  if (options.verify || options.cancel) allowed += " --preserve-throttles";
  allow_only(own, has_plan ? action + " with a plan" : action, action + ' ' + allowed);
  const admin::Reassignment wanted = read_reassignment(options);
  if (options.generate) return admin::ask(site, admin::generate_reassignment, wanted);
  if (options.verify) return admin::ask(site, admin::verify_reassignment, wanted);
  return admin::ask_once(site, options.execute ? admin::execute_reassignment : admin::cancel_reassignment,
                         wanted);
}

}  // namespace

Command reassign_command() {
  const auto options = std::make_shared<ReassignOptions>();
  admin::Reassignment& flags = options->flags;
  const std::vector<Argument> own{
      {"--generate", "Print a plan that spreads the topics over the brokers.", &options->generate},
      {"--execute", "Start a plan. Given topics, make the plan first.", &options->execute},
      {"--verify", "Show how far it is. Once nothing moves, remove the throttles.", &options->verify},
      {"--cancel", "Go back to the replicas from before.", &options->cancel},
      {"--list", "List the partitions that are moving.", &options->list},
      {"--reassignment-json-file", "A plan, as --generate prints it.", &options->plan_file},
      {"--topics-to-move-json-file", R"(Topics, as {"version":1,"topics":[{"topic":"orders"}]}.)",
       &options->topics_file},
      {"--topic", "Topics, separated by commas.", &options->topics},
      {"--broker-list", "The ids of the brokers to use. Default: all that run.", &options->brokers},
      {"--replication-factor", "How many replicas. Default: as many as now.", &options->factor},
      {"--disable-rack-aware", "Take no notice of racks.", &flags.ignores_racks},
      {"--throttle", "The bytes a second that each broker may copy for it.", &options->throttle},
      {"--additional", "Start it though others are under way, or change its throttle.", &flags.is_additional},
      {"--disallow-replication-factor-change", "Refuse a plan that changes the number of replicas.",
       &flags.keeps_factor},
      {"--preserve-throttles", "Leave the throttles in force.", &flags.keeps_throttles}};
  Command command =
      admin_command({.name = "reassign",
                     .summary = "Move partitions between brokers, and change their number of replicas.",
                     .example = "twinlog reassign --bootstrap-server localhost:9092 --execute --topic orders "
                                "--replication-factor 3"},
                    options, own, act);
  std::ranges::find(command.arguments, "--bootstrap-server,--broker-list", &Argument::name)->name =
      "--bootstrap-server";
  return command;
}

}  // namespace twinlog::cli
