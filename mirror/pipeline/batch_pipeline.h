#pragma once

#include <memory>

#include "mirror/pipeline/pipeline.h"
#include "mirror/pipeline/pipeline_context.h"

namespace twinlog::mirror {

// The pipeline that fetches record batches and produces them, unopened where it can. It runs on the current
// loop.
std::unique_ptr<Pipeline> make_pipeline(PipelineContext& context, PipelineListener& listener);

}  // namespace twinlog::mirror
