#include "tools/kafka_tools/admin/acls.h"

#include "common/base/require.h"
#include "tools/kafka_tools/admin/run_on_site.h"

namespace twinlog::mirror::admin {
namespace {

report::Report report_of(std::string_view verb, const Acls& acls) {
  return {.tables = {table_of("acls", acls)},
          .summary = fmt::format("{} {}.", verb, report::count_of(std::ssize(acls), "ACL"))};
}

}  // namespace

Task<Acls> find_acls(client::Cluster& cluster, const Acls& filters) {
  Acls found;
  for (const Acl& filter : filters) {
    client::DescribedAcls described = co_await client::describe_acls(cluster, filter);
    throw_if_rejected(described.outcome, "list ACLs");
    found.merge(described.acls);
  }
  co_return found;
}

Task<report::Report> add_acls(client::Cluster& cluster, const Acls& acls) {
  const client::ApiError outcome = co_await client::create_acls(cluster, acls);
  throw_if_rejected(outcome, "add ACLs");
  co_return report_of("Added", acls);
}

Task<report::Report> remove_acls(client::Cluster& cluster, const Acls& acls) {
  require(std::ranges::none_of(acls, &std::string::empty, &Acl::principal));
  const client::ApiError outcome = co_await client::delete_acls(cluster, acls);
  throw_if_rejected(outcome, "remove ACLs");
  co_return report_of("Removed", acls);
}

}  // namespace twinlog::mirror::admin
