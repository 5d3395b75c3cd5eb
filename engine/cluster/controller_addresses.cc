#include "engine/cluster/controller_addresses.h"

#include "common/config/properties.h"
#include "common/config/values.h"

namespace twinlog::engine {

ControllerAddressBook::ControllerAddressBook(Disk& disk, const Path& directory, ControllerAddresses voters)
    : disk_(&disk), file_(directory / "twinlog.controllers"), voters_(std::move(voters)) {
  if (voters_.empty() || !disk.exists(file_)) return;
  for (const auto& [key, value] : properties::to_map(properties::parse(read_file(disk, file_)))) {
    const std::optional<std::int64_t> id = properties::parse_integer(key);
    const std::optional<Address> address = parse_address(value);
    if (id && address) recorded_.emplace(static_cast<std::int32_t>(*id), *address);
  }
}

void ControllerAddressBook::learn(const ControllerAddresses& recorded) {
  if (voters_.empty() || std::exchange(recorded_, recorded) == recorded) return;
  std::string text;
  for (const auto& [id, address] : recorded) text += fmt::format("{}={}\n", id.value, to_string(address));
  replace_file(*disk_, file_, text);
}

Replicas ControllerAddressBook::ids() const {
  ControllerAddresses all = voters_;
  all.insert(recorded_.begin(), recorded_.end());
  Replicas ids;
  for (const auto& [id, address] : all) ids.push_back(id);
  return ids;
}

Address ControllerAddressBook::address_of(BrokerId id) const {
  const auto listed = voters_.find(id);
  const auto recorded = recorded_.find(id);
  if (recorded != recorded_.end() && (listed == voters_.end() || uses_recorded_address_.contains(id)))
    return recorded->second;
  if (listed == voters_.end()) throw Error("the address of controller {} is not known", id.value);
  return listed->second;
}

void ControllerAddressBook::note_failure(BrokerId id, const Address& address) {
  if (!voters_.contains(id) || address != address_of(id)) return;
  if (uses_recorded_address_.erase(id) == 0) uses_recorded_address_.insert(id);
}

}  // namespace twinlog::engine
