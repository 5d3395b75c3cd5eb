#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "mirror/state/state_store.h"

namespace twinlog::mirror {

// The state topics that one site holds, one for each flow into it.
class InboundFlows {
 public:
  struct Flow {
    std::unique_ptr<StateStore> store;
    std::string failure;  // Why it cannot be read, if that will last.
  };

  // The flow from `left_out` is not read. A MirrorMaker 2 is looked for on the flow from `opposite`.
  InboundFlows(client::Cluster& site, std::string left_out, std::string opposite = {})
      : site_(&site), left_out_(std::move(left_out)), opposite_(std::move(opposite)) {}

  // Returns once all that was stored before `time` has been read. `expected` is an alias to ask for by name,
  // since a listing leaves out the topics that may not be described.
  Task<> read_as_of(Instant time, std::string expected = {});

  // By alias. Valid until the task next suspends.
  [[nodiscard]] const std::map<std::string, Flow>& flows() const { return flows_; }
  // Names a flow that cannot be read, and the cure. Empty if there is none but that from `ignored`.
  [[nodiscard]] std::string explain_unreadable(std::string_view ignored = {}) const;
  [[nodiscard]] bool is_written_by_mirror_maker(const std::string& topic) const {
    return mm2_targets_.contains(topic);
  }
  [[nodiscard]] Instant as_of() const { return as_of_; }
  [[nodiscard]] bool is_reading() const { return reading_.is_locked(); }

 private:
  Task<> read(Flow& flow);

  client::Cluster* site_;
  std::string left_out_;
  std::string opposite_;
  std::set<std::string> mm2_targets_;
  std::map<std::string, Flow> flows_;
  Instant as_of_ = Instant::min();
  io::Mutex reading_;
};

}  // namespace twinlog::mirror
