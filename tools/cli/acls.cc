#include "tools/kafka_tools/admin/acls.h"

#include "tools/cli/flow_command.h"
#include "tools/cli/site_command.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::cli {
namespace {

constexpr std::string_view resource_options =
    "--topic --group --cluster --transactional-id --delegation-token --user-principal "
    "--resource-pattern-type";

struct AclsOptions : SiteOptions {
  bool list = false;
  bool add = false;
  bool remove = false;
  bool force = false;
  admin::AclOptions acls;
};

report::Report act(const AclsOptions& options, const std::vector<Argument>& own, const Site& site) {
  const std::string action = one_of(own, "--list --add --remove");
  if (options.list) {
    allow_only(own, action, fmt::format("{} --principal", resource_options));
    const admin::Acls found = admin::ask(site, admin::find_acls, admin::filters_to_list(options.acls));
    return {.tables = {admin::table_of("acls", found)}, .summary = found.empty() ? "No ACL matches." : ""};
  }
  allow_only(
      own, action,
      fmt::format("{} --operation --allow-principal --deny-principal --allow-host --deny-host --producer "
                  "--consumer --idempotent --force",
                  resource_options));
  if (options.add) return admin::ask(site, admin::add_acls, admin::acls_to_add(options.acls));
  const admin::Acls found = admin::ask(site, admin::find_acls, admin::filters_to_remove(options.acls));
  if (!found.empty() && !options.force)
    confirm({.tables = {admin::table_of("acls", found)}, .summary = "These would be removed."});
  return admin::ask(site, admin::remove_acls, found);
}

}  // namespace

Command acls_command() {
  const auto options = std::make_shared<AclsOptions>();
  admin::AclOptions& acls = options->acls;
  const std::vector<Argument> own{
      {"--list", "Show the ACLs of the resources, or all.", &options->list},
      {"--add", "Add ACLs.", &options->add},
      {"--remove", "Remove ACLs; without a principal, everybody's on the resources.", &options->remove},
      repeatable("--topic", "A topic, or '*' for all.", acls.topics),
      repeatable("--group", "A group, likewise.", acls.groups),
      {"--cluster", "The cluster.", &acls.cluster},
      repeatable("--transactional-id", "A transactional id.", acls.transactional_ids),
      repeatable("--delegation-token", "A delegation token.", acls.delegation_tokens),
      repeatable("--user-principal", "A user, as the owner of tokens.", acls.user_principals),
      {"--resource-pattern-type", "literal (the default) or prefixed; to list and remove, also any or match.",
       &acls.pattern_type},
      repeatable("--operation", "Read, Write, Create, Describe and so on. Default: All.", acls.operations),
      repeatable("--allow-principal", "Who may, as in User:alice.", acls.allowed),
      repeatable("--deny-principal", "Who may not.", acls.denied),
      repeatable("--allow-host", "From which address. Default: any.", acls.allowed_hosts),
      repeatable("--deny-host", "Likewise, for a denial.", acls.denied_hosts),
      repeatable("--principal", "List only this one's ACLs.", acls.listed),
      {"--producer", "What a producer needs on the topics and transactional ids.", &acls.producer},
      {"--consumer", "What a consumer needs on the topics and groups.", &acls.consumer},
      {"--idempotent", "With --producer, also IdempotentWrite on the cluster.", &acls.idempotent},
      {"--force,--yes", "Do not ask before removing.", &options->force}};
  return admin_command({.name = "acls",
                        .summary = "List, add and remove ACLs.",
                        .example = "twinlog acls --bootstrap-server localhost:9092 --add --allow-principal "
                                   "User:shop --producer --topic orders"},
                       options, own, act);
}

}  // namespace twinlog::cli
