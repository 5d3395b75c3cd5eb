#pragma once

#include <string>
#include <vector>

#include "mirror/config/embedded_engine.h"
#include "mirror/model/settings.h"

namespace twinlog::mirror {

struct EffectiveSetting {
  std::string key;  // As it would be spelt after "A->B.", or after a site's alias.
  std::string value;
};

// What a flow will do, in the file's own terms. Holds no secret.
std::vector<EffectiveSetting> effective_settings(const FlowSettings& flow);
// Where an engine listens and keeps its data.
std::vector<EffectiveSetting> effective_settings(const EmbeddedEngine& engine);

}  // namespace twinlog::mirror
