#pragma once

#include <set>

#include "mirror/config/key_path.h"
#include "mirror/config/settings.h"

namespace twinlog::mirror {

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

  // The enabled flows between these sites. An empty name is any. There is at least one.
  [[nodiscard]] std::vector<FlowName> flows_between(const std::string& source,
                                                    const std::string& target) const;
  // The same, if there is just one.
  [[nodiscard]] FlowName only_flow_between(const std::string& source, const std::string& target) const;

  [[nodiscard]] FlowSettings load(const FlowName& flow, Contact contact = Contact::both_sites) const;
  // The opposite of `out`. Unless the file enables that, it copies only what orders send home.
  [[nodiscard]] FlowSettings load_way_home(const FlowSettings& out) const;

 private:
  std::string path_;
  std::string text_;
  Topology topology_;
  std::set<std::string> embedded_;
};

}  // namespace twinlog::mirror
