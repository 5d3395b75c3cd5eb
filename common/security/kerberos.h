#pragma once

#include <mutex>

#include "common/security/sasl.h"

namespace twinlog::security {

// One principal's Kerberos tickets. With a keytab they are kept in memory, apart from every other
// principal's, and are renewed as they are needed. Thread-safe.
class Tickets {
 public:
  explicit Tickets(KerberosSettings settings);

  // Makes these the tickets that GSSAPI uses on the calling thread. May block on the KDC. Throws
  // ErrorKind::login.
  void adopt();
  [[nodiscard]] const KerberosSettings& settings() const { return settings_; }

 private:
  KerberosSettings settings_;
  std::string cache_;
  std::mutex mutex_;  // One thread at a time fills the cache.
};

// GSSAPI (RFC 4752) with no security layer, as Kafka speaks it. `tickets` must outlive it.
std::unique_ptr<SaslClient> make_gssapi_client(Tickets& tickets, const std::string& host);

}  // namespace twinlog::security
