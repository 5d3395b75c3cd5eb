#include "mirror/ops/check/inspect_sites.h"

#include <algorithm>
#include <set>

#include "common/base/require.h"
#include "common/client/cluster.h"
#include "common/io/loop.h"
#include "mirror/ops/check/inspect_flow.h"

namespace twinlog::mirror {
namespace {

// What one set of credentials met on one site.
struct Login {
  client::SiteSettings settings;
  std::optional<SitePreview> site;  // Set if it responded.
  std::vector<std::string> failures;
};

bool is_same_login(const client::SiteSettings& left, const client::SiteSettings& right) {
  return left.alias == right.alias && left.bootstrap == right.bootstrap && left.security == right.security;
}

Task<> try_address(Login& login, Address address, std::vector<Address>& responding) {
  try {
    const auto connection = co_await client::Connection::open(login.settings, address);
    connection->close();
    responding.push_back(address);
  } catch (const Error& failure) {
    login.failures.emplace_back(failure.what());
  }
}

Task<std::vector<Address>> try_addresses(Login& login, const std::set<Address>& addresses) {
  std::vector<Address> responding;
  std::vector<Task<>> attempts;
  attempts.reserve(addresses.size());
  for (const Address& address : addresses) attempts.push_back(try_address(login, address, responding));
  co_await io::all_of(std::move(attempts));
  co_return responding;
}

// Tries every address, those that the brokers advertise too, since a client needs them all.
Task<> log_in(Login& login) {
  const std::set<Address> bootstrap{login.settings.bootstrap.begin(), login.settings.bootstrap.end()};
  client::SiteSettings reachable = login.settings;
  reachable.bootstrap = co_await try_addresses(login, bootstrap);
  if (reachable.bootstrap.empty()) co_return;
  try {
    client::Cluster cluster{reachable};
    co_await cluster.describe_brokers();
    std::set<Address> advertised;
    for (const auto& broker : cluster.brokers()) {
      if (!bootstrap.contains(broker.second)) advertised.insert(broker.second);
    }
    const std::vector<Address> responding = co_await try_addresses(login, advertised);
    if (responding.empty() && advertised.size() == cluster.brokers().size()) {
      throw Error("no broker responds at the address that it advertises; check its advertised.listeners");
    }
    login.site = SitePreview{cluster.id(), cluster.brokers().size()};
  } catch (const Error& failure) {
    login.failures.emplace_back(failure.what());
  }
}

class Inspection {
 public:
  explicit Inspection(const MirrorFile& file) : findings(file.lines), file_(&file) {
    for (const FlowSettings& flow : file.flows) {
      for (const auto* site : {&flow.source, &flow.source_admin, &flow.target, &flow.target_admin}) {
        if (!site->bootstrap.empty() && find_login(*site) == nullptr) logins_.push_back({*site});
      }
    }
  }

  Task<> run() {
    std::vector<Task<>> attempts;
    attempts.reserve(logins_.size());
    for (Login& login : logins_) attempts.push_back(log_in(login));
    co_await io::all_of(std::move(attempts));
    for (const Login& login : logins_) report(login);

    for (const FlowSettings& flow : file_->flows) {
      const Reach reach{responds(flow.source) && responds(flow.source_admin),
                        responds(flow.target) && responds(flow.target_admin)};
      std::optional<FlowPreview> found = co_await inspect_flow(flow, file_->flows, reach, findings);
      if (found) preview.flows.emplace(flow.name(), std::move(*found));
    }
  }

  Preview preview;
  Findings findings;

 private:
  [[nodiscard]] const Login* find_login(const client::SiteSettings& site) const {
    const auto found = std::ranges::find_if(
        logins_, [&](const Login& login) { return is_same_login(login.settings, site); });
    return found == logins_.end() ? nullptr : &*found;
  }

  [[nodiscard]] bool responds(const client::SiteSettings& site) const {
    const Login* login = find_login(site);
    return login != nullptr && login->site.has_value();
  }

  void report(const Login& login) {
    const std::string& alias = login.settings.alias;
    const std::vector<std::string> keys{alias + ".bootstrap.servers", "bootstrap.servers"};
    if (login.site) preview.sites.emplace(alias, *login.site);
    const bool is_embedded = std::ranges::count(file_->engines, alias, &EmbeddedEngine::alias) > 0;
    for (const std::string& failure : login.failures) {
      if (login.site) {
        findings.add(Severity::warning, keys,
                     fmt::format("site {} responds only in part: {}", alias, failure));
      } else if (is_embedded) {
        findings.add(Severity::warning, keys,
                     fmt::format("site {} was not checked, as its engine runs only with the mirror: {}",
                                 alias, failure));
      } else {
        findings.add(Severity::error, keys, fmt::format("site {} cannot be used: {}", alias, failure));
      }
    }
  }

  const MirrorFile* file_;
  std::vector<Login> logins_;
};

}  // namespace

Preview inspect_sites(MirrorFile& file) {
  require(!file.has_errors());
  Inspection inspection{file};
  io::run_to_end(inspection.run());
  const std::vector<Problem>& found = inspection.findings.problems();
  file.problems.insert(file.problems.end(), found.begin(), found.end());
  return std::move(inspection.preview);
}

}  // namespace twinlog::mirror
