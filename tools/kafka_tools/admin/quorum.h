#pragma once

// `twinlog quorum`. Each of these blocks, and throws Error.

#include "common/base/ids.h"
#include "common/client/site_settings.h"
#include "common/report/report.h"

namespace twinlog::mirror::admin {

struct QuorumSite {
  client::SiteSettings settings;
  bool at_controllers = false;  // Its addresses are controllers', not brokers'.
};

enum class QuorumView : bool { status, replication };

report::Report describe_quorum(const QuorumSite& site, QuorumView view);
report::Report remove_controller(const QuorumSite& site, BrokerId id);
report::Report unregister_broker(const QuorumSite& site, BrokerId id);

}  // namespace twinlog::mirror::admin
