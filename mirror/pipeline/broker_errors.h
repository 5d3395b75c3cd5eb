#pragma once

// What a broker's error means for a link, and what cures it.

#include <optional>
#include <string>

#include "common/base/error.h"
#include "common/protocol/error_code.h"
#include "mirror/pipeline/pipeline.h"

namespace twinlog::mirror {

// Whether the error is about some record or the batch's size, so that a part of the batch may pass.
bool blames_records(protocol::ErrorCode code);
bool blames_size(protocol::ErrorCode code);
// Whether the broker checks for this error before it appends, so that nothing was written.
bool wrote_nothing(protocol::ErrorCode code);

// `offset` is the first record of the batch that was refused.
LinkStop stop_for_write(protocol::ErrorCode code, const std::optional<std::string>& message,
                        SourceOffset offset);
LinkStop stop_for_read(protocol::ErrorCode code, SourceOffset offset);
LinkStop stop_for_failure(const Error& failure);

}  // namespace twinlog::mirror
