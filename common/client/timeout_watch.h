#pragma once

#include <memory>
#include <set>
#include <vector>

#include "common/client/connection.h"

namespace twinlog::client {

// The connections to one site. A firewall that drops one without a word has usually dropped them all, so
// when one times out, those that have been silent as long are closed too. Each would otherwise cost a
// timeout of its own, one after another.
class TimeoutWatch : public std::enable_shared_from_this<TimeoutWatch> {
 public:
  void add(const std::shared_ptr<Connection>& connection);

  // A broker that has kept a description waiting is not waited for again until it has responded.
  void set_late(const Address& address, bool is_late);
  [[nodiscard]] bool is_late(const Address& address) const { return late_.contains(address); }

 private:
  void close_silent(const Address& address, Instant since);

  std::vector<std::weak_ptr<Connection>> connections_;
  std::set<Address> late_;
};

}  // namespace twinlog::client
