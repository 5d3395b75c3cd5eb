#pragma once

#include "common/protocol/messages/fetch.h"
#include "gateway/era.h"

namespace twinlog::gateway {

// Gives a fetched partition the clients' offsets and epochs. `asked` is the client's fetch offset, if it is
// known. Batches stay unopened unless their offsets are no longer consecutive. Does no I/O.
void translate_fetched(protocol::FetchResponse::Partition& fetched, const ClientOffsets& offsets,
                       const Era& era, Offset asked);

}  // namespace twinlog::gateway
