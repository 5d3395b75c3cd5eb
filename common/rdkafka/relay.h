#pragma once

#include <mutex>
#include <thread>

#include "common/client/site_settings.h"
#include "common/io/loop.h"

namespace twinlog::rdkafka {

// Connects and logs in for a librdkafka client, which then speaks plain text through a socket pair.
// librdkafka lacks AWS_MSK_IAM, and before 2.6.1 its SCRAM is refused by Kafka 4. Thread-safe.
class Relay {
 public:
  struct Failure {
    std::string text;         // With site, address and cause. Empty if the last connection was made.
    bool is_refusal = false;  // Of the login.
  };

  explicit Relay(client::SiteSettings site);
  ~Relay();

  // Puts a connection to the broker in place of the socket. Returns 0, or an errno.
  int connect(int socket, std::string_view broker);
  [[nodiscard]] Failure last_failure() const;

 private:
  Task<> carry(int descriptor, Address broker);
  void note(Failure failure);

  client::SiteSettings site_;
  mutable std::mutex mutex_;
  Failure failure_;  // Guarded by `mutex_`.
  io::Loop loop_;
  std::thread thread_;
};

}  // namespace twinlog::rdkafka
