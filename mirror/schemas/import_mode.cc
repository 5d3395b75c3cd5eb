#include "mirror/schemas/import_mode.h"

namespace twinlog::mirror {

Task<> enter_import_mode(FlowContext& flow, Registry& target, std::string subject) {
  const std::string import = "IMPORT";
  const std::string mode = co_await target.mode(subject);
  if (mode == import) co_return;
  flow.journal().note(state_record::registry_mode(subject, mode));
  co_await flow.store.store_notes();
  co_await target.set_mode(subject, import);
}

Task<> restore_modes(FlowContext& flow, Registry& target) {
  co_await flow.store.follow();
  const std::map<std::string, std::string> modes = flow.state().standby().registry_modes;
  for (const auto& entry : modes) {
    const std::string now = co_await target.mode(entry.first);
    if (now == "IMPORT") co_await target.set_mode(entry.first, entry.second);
    flow.journal().note(state_record::registry_mode(entry.first, std::nullopt));
  }
  co_await flow.store.store_notes();
}

}  // namespace twinlog::mirror
