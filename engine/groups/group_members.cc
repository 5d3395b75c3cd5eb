#include "engine/groups/group_members.h"

#include <algorithm>
#include <set>

namespace twinlog::engine {

using protocol::ErrorCode;

std::vector<OfferedProtocol> offered_protocols(const protocol::JoinGroupRequest& request) {
  std::vector<OfferedProtocol> offers;
  std::set<std::string_view> seen;
  for (const auto& offer : request.protocols) {
    if (seen.insert(offer.name).second) offers.push_back({offer.name, offer.metadata});
  }
  return offers;
}

Bytes metadata_for(const std::vector<OfferedProtocol>& offers, const std::optional<std::string>& name) {
  const auto offer = std::ranges::find_if(offers, [&](const auto& each) { return each.name == name; });
  return offer == offers.end() ? Bytes{} : offer->metadata;
}

void ProtocolTally::add(const std::vector<OfferedProtocol>& offers) {
  ++members_;
  for (const OfferedProtocol& offer : offers) ++supporters_[offer.name];
}

void ProtocolTally::remove(const std::vector<OfferedProtocol>& offers) {
  --members_;
  for (const OfferedProtocol& offer : offers) {
    if (--supporters_[offer.name] == 0) supporters_.erase(offer.name);
  }
}

const OfferedProtocol* ProtocolTally::first_shared(const std::vector<OfferedProtocol>& offers) const {
  for (const OfferedProtocol& offer : offers) {
    const auto found = supporters_.find(offer.name);
    if ((found == supporters_.end() ? 0 : found->second) == members_) return &offer;
  }
  return nullptr;
}

void StaticMembers::add(const std::optional<std::string>& instance_id, const std::string& member_id) {
  if (instance_id) member_ids_[*instance_id] = member_id;
}

void StaticMembers::remove(const std::optional<std::string>& instance_id, const std::string& member_id) {
  if (instance_id && find(instance_id) == member_id) member_ids_.erase(*instance_id);
}

std::optional<std::string> StaticMembers::find(const std::optional<std::string>& instance_id) const {
  const auto found = instance_id ? member_ids_.find(*instance_id) : member_ids_.end();
  if (found == member_ids_.end()) return std::nullopt;
  return found->second;
}

ErrorCode StaticMembers::check(const std::optional<std::string>& instance_id,
                               const std::string& member_id) const {
  if (!instance_id) return ErrorCode::none;
  const std::optional<std::string> owner = find(instance_id);
  if (!owner) return ErrorCode::unknown_member_id;
  return *owner == member_id ? ErrorCode::none : ErrorCode::fenced_instance_id;
}

}  // namespace twinlog::engine
