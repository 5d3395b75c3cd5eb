#pragma once

#include <memory>
#include <vector>

#include "common/client/connection.h"

namespace twinlog::client {

// The connections to one site. A firewall that drops one without a word has usually dropped them all, so
// when one times out, those that have been silent as long are closed too. Each would otherwise cost a
// timeout of its own, one after another.
class SilenceWatch : public std::enable_shared_from_this<SilenceWatch> {
 public:
  void add(const std::shared_ptr<Connection>& connection);

 private:
  void close_silent(const Address& address, Instant since);

  std::vector<std::weak_ptr<Connection>> connections_;
};

}  // namespace twinlog::client
