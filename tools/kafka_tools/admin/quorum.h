#pragma once

// `twinlog quorum`. Each of these blocks, and throws Error.

#include "common/base/ids.h"
#include "common/client/site_settings.h"
#include "tools/kafka_tools/admin/answer.h"

namespace twinlog::mirror::admin {

struct QuorumSite {
  client::SiteSettings settings;
  bool at_controllers = false;  // Its addresses are controllers', not brokers'.
};

enum class QuorumView : bool { status, replication };

Answer describe_quorum(const QuorumSite& site, QuorumView view);
Answer remove_controller(const QuorumSite& site, BrokerId id);
Answer unregister_broker(const QuorumSite& site, BrokerId id);

}  // namespace twinlog::mirror::admin
