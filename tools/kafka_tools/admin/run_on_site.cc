#include "tools/kafka_tools/admin/run_on_site.h"

#include "common/io/loop.h"

namespace twinlog::mirror::admin {
namespace {

using protocol::ErrorCode;

std::string_view cure_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::topic_authorization_failed:
    case ErrorCode::group_authorization_failed:
    case ErrorCode::cluster_authorization_failed:
      return "; log in as another user with --command-config, or grant the ACL with `twinlog acls`";
    case ErrorCode::security_disabled: return "; set authorizer.class.name on the brokers";
    case ErrorCode::topic_already_exists: return "; add --if-not-exists if that is as it should be";
    case ErrorCode::unknown_topic_or_partition: return "; see `twinlog topics --list`";
    case ErrorCode::group_subscribed_to_topic: return "; stop the group's consumers first";
    default: return "";
  }
}

Task<> connect_and_run(const client::SiteSettings& site,
                       const std::function<Task<>(client::Cluster&)>& step) {
  client::Cluster cluster{site};
  const auto describe = std::mem_fn(&client::Cluster::describe_brokers);
  co_await client::with_retries(describe, cluster);
  co_await step(cluster);
}

}  // namespace

std::string failure_of(const client::ApiError& outcome, std::string_view what) {
  return fmt::format("cannot {}: {}{}", what, outcome.text(), cure_for(outcome.error));
}

void throw_if_rejected(const client::ApiError& outcome, std::string_view what) {
  if (outcome.ok()) return;
  if (retriable(outcome.error) && outcome.error != ErrorCode::unknown_topic_or_partition)
    throw client::kafka_error(outcome.error, fmt::format("cannot {}", what));
  throw Error("{}", failure_of(outcome, what));
}

void with_cluster(const client::SiteSettings& site, const std::function<Task<>(client::Cluster&)>& step) {
  io::run_to_end(connect_and_run(site, step));
}

}  // namespace twinlog::mirror::admin
