#include "mirror/status/topic_risks.h"

namespace twinlog::mirror {

Task<> add_settings_risks(FlowContext& /*flow*/, const Picture& /*picture*/, std::vector<Risk>& /*risks*/) {
  co_return;
}

}  // namespace twinlog::mirror
