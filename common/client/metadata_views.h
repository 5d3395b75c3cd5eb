#pragma once

// What a site is like, given several brokers' responses to one Metadata request. Does no I/O.
//
// A broker that is cut off from the controller is fenced, but does not learn it. It goes on describing the
// site as it was. The other brokers report higher leader epochs, and leave it out of their list of brokers.

#include <vector>

#include "common/base/address.h"
#include "common/protocol/messages/metadata.h"

namespace twinlog::client {

// It creates no topic.
protocol::MetadataRequest metadata_request(const std::vector<std::string>& topics);

struct MetadataView {
  Address from;
  protocol::MetadataResponse response;
};

Address address_of(const protocol::MetadataResponse::Broker& broker);

// The newest view; the first, if none is shown to be newer. It gains the highest leader epoch of each
// partition, and the topics and partitions of every view that is not shown to be older. Views of another
// cluster than the first's are ignored. REQUIRES: there is one.
MetadataView merge_views(std::vector<MetadataView> views);

// The brokers, in an order in which neighbours are in different racks where that is possible.
std::vector<Address> across_racks(const std::vector<protocol::MetadataResponse::Broker>& brokers);

}  // namespace twinlog::client
