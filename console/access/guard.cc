#include "console/access/guard.h"

#include <Poco/Net/IPAddress.h>

#include <algorithm>

#include "common/base/address.h"
#include "common/config/values.h"

namespace twinlog::console {
namespace {

// Another site's page can point a name of its own at this server, but cannot call it by its address.
void check_host(const Request& request, const std::vector<std::string>& hosts) {
  const std::string header = properties::lower_case(field(request.headers, "host"));
  const bool has_port = header.find(':') != std::string::npos && !header.ends_with(']');
  const std::string host = parse_address(has_port ? header : header + ":80").value_or(Address{}).host;
  Poco::Net::IPAddress address;
  if (host == "localhost" || std::ranges::count(hosts, host) > 0 ||
      (!host.empty() && Poco::Net::IPAddress::tryParse(host, address)))
    return;
  throw Rejection(Status::forbidden,
                  "this server does not go by the name in the Host header; add that to http.hosts");
}

void check_origin(const Request& request) {
  const std::string site = field(request.headers, "sec-fetch-site", "none");
  const std::string origin = field(request.headers, "origin");
  const std::string host = field(request.headers, "host");
  // A proxy may rewrite Host, so Sec-Fetch-Site comes first.
  const bool is_own = origin.empty() || origin == "http://" + host || origin == "https://" + host;
  if (site != "same-origin" && (site != "none" || !is_own))
    throw Rejection(Status::forbidden, "requests from the pages of other sites are refused");
}

}  // namespace

void Guard::admit(const Request& request, Access need, const std::optional<Caller>& caller) const {
  if (need == Access::health || (need == Access::metrics && !is_loopback)) return;
  if (!is_loopback && !has_users) {
    throw Rejection(Status::forbidden,
                    "only health and metrics are served on this address, until http.users names a "
                    "file from `twinlog passwd`");
  }
  check_host(request, hosts);
  if (need == Access::page || need == Access::metrics) return;
  check_origin(request);
  if (need == Access::login || (need == Access::status && !has_users)) return;
  if (!has_users)
    throw Rejection(Status::forbidden,
                    "this needs a login: make a file with `twinlog passwd`, and name it in http.users");
  if (!caller)
    throw Rejection(Status::unauthorized, "log in, or send a token", {{"WWW-Authenticate", "Bearer"}});
  if (need == Access::action && caller->role != Role::operator_role)
    throw Rejection(Status::forbidden, "this needs the operator role");
}

}  // namespace twinlog::console
