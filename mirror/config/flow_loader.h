#pragma once

#include <set>

#include "mirror/config/key_path.h"
#include "mirror/model/settings.h"

namespace twinlog::mirror {

enum class ClientRole : std::uint8_t;

// Single flows of a mirror file, for commands. It resolves only the secrets of the flow that is asked for.
// Each call throws Error with the problems that it meets, and passes over warnings.
class FlowLoader {
 public:
  // `path` names the file in messages.
  FlowLoader(std::string path, std::string text);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] const std::set<std::string>& embedded_sites() const { return embedded_; }
  [[nodiscard]] bool enables(const FlowName& flow) const;

  // From now on, flows_between() gives only those into these sites, as --clusters does. Empty is all.
  void limit_to_targets(std::vector<std::string> sites) { targets_ = std::move(sites); }

  // The enabled flows between these sites. An empty name is any. There is at least one.
  [[nodiscard]] std::vector<FlowName> flows_between(const std::string& source,
                                                    const std::string& target) const;
  // The same, if there is just one.
  [[nodiscard]] FlowName only_flow_between(const std::string& source, const std::string& target) const;

  [[nodiscard]] FlowSettings load(const FlowName& flow, Contact contact = Contact::both_sites) const;
  // The opposite of `out`. Unless the file enables that, it copies only what commands send back.
  [[nodiscard]] FlowSettings load_reverse_flow(const FlowSettings& out) const;
  // One site, as a client of that role reaches it apart from any flow.
  [[nodiscard]] client::SiteSettings load_site(const std::string& alias, ClientRole role) const;
  [[nodiscard]] bool has_registry(const std::string& alias) const { return with_registry_.contains(alias); }
  // Whether or not a flow copies its schemas.
  [[nodiscard]] RegistrySettings load_registry(const std::string& alias) const;

 private:
  std::string path_;
  std::string text_;
  Topology topology_;
  std::set<std::string> embedded_;
  std::set<std::string> with_registry_;
  std::vector<std::string> targets_;
};

}  // namespace twinlog::mirror
