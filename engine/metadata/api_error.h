#pragma once

#include "common/protocol/api_error.h"
#include "engine/metadata/records.h"

namespace twinlog::engine {

using protocol::ApiError;

// What the controller would do about a request. An error carries no records.
struct Decision {
  ApiError outcome;
  MetadataRecords records;
};

}  // namespace twinlog::engine
