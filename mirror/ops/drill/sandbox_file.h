#pragma once

#include <map>

#include "common/base/address.h"
#include "mirror/config/flow_loader.h"

namespace twinlog::mirror {

struct SandboxFile {
  std::string text;
  std::vector<std::string> left_out;  // Keys that shape the flows, but whose values come from a provider.
};

// The mirror's file with only the keys that say what is copied and how, and with these addresses for its
// sites. Every other key is dropped, so that no address, credential or directory of the real file can be
// reached.
SandboxFile make_sandbox_file(const FlowLoader& real, const std::map<std::string, Address>& sites);
// The keys of a gateway at this address, whose one broker has the next port.
std::string gateway_keys(const FlowName& flow, const Address& address);

}  // namespace twinlog::mirror
