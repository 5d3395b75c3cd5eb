#include "gateway/site.h"

#include "common/client/acls.h"
#include "common/login/credentials.h"

namespace twinlog::gateway {

Site::Site(client::Cluster& admin, std::int32_t broker_ports, bool accepts_host_acls)
    : ports(broker_ports), admin_(&admin), accepts_host_acls_(accepts_host_acls) {
  if (accepts_host_acls) refusal_ = "";
  security::ClientSecurity anonymous{.tls = admin.settings().security.tls};
  if (!anonymous.tls) return;
  anonymous.tls->keys = {};
  tls_ = login::Credentials::of(anonymous).tls();
}

Task<> Site::describe_brokers() {
  co_await admin_->describe_brokers();
  heard_ = steady_now();
}

Task<> Site::check_acls() {
  using protocol::ErrorCode;
  if (accepts_host_acls_) co_return;
  const client::Acl all;
  const client::DescribedAcls described = co_await client::describe_acls(*admin_, all);
  const std::string& site = admin_->alias();
  const std::string cure = "or set gateway.accept.host.acls = true";
  if (described.outcome.error == ErrorCode::cluster_authorization_failed) {
    refusal_ = fmt::format(
        "the ACLs of {} may name hosts, and cannot be read; grant DESCRIBE on the cluster, {}", site, cure);
    co_return;
  }
  if (described.outcome.error != ErrorCode::security_disabled)
    client::throw_if_error(described.outcome.error, "reading the ACLs of " + site);
  const auto named =
      std::ranges::find_if(described.acls, [](const client::Acl& acl) { return acl.host != "*"; });
  refusal_ =
      named == described.acls.end()
          ? ""
          : fmt::format(
                "an ACL of {} on {} names the host {}, but brokers see the gateway's address; remove it, {}",
                named->principal, site, named->host, cure);
}

Address Site::any_broker() {
  std::vector<Address> addresses;
  for (const auto& [id, address] : admin_->brokers()) addresses.push_back(address);
  if (addresses.empty()) addresses = admin_->settings().bootstrap;
  return addresses.at(next_broker_++ % addresses.size());
}

bool Site::is_up(Instant now) const { return now - heard_ < Duration{3000}; }

}  // namespace twinlog::gateway
