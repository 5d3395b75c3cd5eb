#pragma once

#include <set>

#include "engine/cluster/controller_client.h"
#include "engine/metadata/node_directories.h"

namespace twinlog::engine {

// The metadata as one node reaches it: through its own copy if it has one that works, and otherwise through
// another controller. After a failure it tries the next. Belongs to one loop.
class FailoverStore final : public MetadataStore {
 public:
  // `own` is null on a node that is only a broker. All must outlive this.
  FailoverStore(BrokerId node, MetadataStore* own, ControllerClient& controllers,
                const NodeDirectories& directories)
      : node_(node), own_(own), controllers_(&controllers), directories_(&directories) {}

  // Throws FatalError if, before anything was read, most controllers say that the node is of another cluster.
  Task<MetadataTail> read(MetadataOffset known, Duration wait) override;
  Task<bool> append(MetadataOffset known, Bytes entry) override;
  Task<> seed(MetadataOffset offset, Bytes snapshot) override;
  [[nodiscard]] bool wants_compaction() const override;
  Task<> compact(MetadataOffset offset, Bytes snapshot) override;
  Task<bool> leads() override;

  // The other controller that is asked next. Unknown if there is none.
  [[nodiscard]] BrokerId chosen() const;

 private:
  template <class Request>
  Task<typename Request::Response> ask(const Request& request, Duration wait);
  [[nodiscard]] Replicas others() const;

  BrokerId node_;
  MetadataStore* own_;
  ControllerClient* controllers_;
  const NodeDirectories* directories_;
  std::size_t turn_ = 0;
  std::set<BrokerId> other_cluster_controllers_;
};

}  // namespace twinlog::engine
