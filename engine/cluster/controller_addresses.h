#pragma once

#include <set>

#include "common/base/replica_placement.h"
#include "engine/log/disk.h"
#include "engine/settings/settings.h"

namespace twinlog::engine {

// Where the controllers are: those of controller.quorum.voters, and those that the metadata has named. A file
// remembers the latter, because a node may need them before it can read the metadata.
class ControllerAddressBook {
 public:
  ControllerAddressBook(Disk& disk, const Path& directory, ControllerAddresses voters);

  // Replaces what the metadata has named. Throws ErrorKind::disk, having taken them all the same.
  void learn(const ControllerAddresses& recorded);

  [[nodiscard]] Replicas ids() const;
  // The voters list's address comes first. Throws Error if there is none.
  [[nodiscard]] Address address_of(BrokerId id) const;
  // Switches to the other address, if there are two.
  void note_failure(BrokerId id, const Address& address);

 private:
  Disk* disk_;
  Path file_;
  ControllerAddresses voters_;
  ControllerAddresses recorded_;
  std::set<BrokerId> uses_recorded_address_;
};

}  // namespace twinlog::engine
