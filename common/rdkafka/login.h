#pragma once

#include <vector>

#include "common/login/credentials.h"
#include "common/rdkafka/handle.h"
#include "common/rdkafka/relay.h"

namespace twinlog::rdkafka {

// Gives one librdkafka client the credentials that the wire client uses. Nothing is written to disk.
class Login {
 public:
  // Throws Error if a store cannot be opened.
  explicit Login(const client::SiteSettings& site);
  ~Login();
  Login(const Login&) = delete;
  Login& operator=(const Login&) = delete;

  void add_to(Config& config);
  [[nodiscard]] bool uses_tokens() const { return credentials_->tokens() != nullptr; }
  // Null if librdkafka connects by itself.
  [[nodiscard]] Relay* relay() const { return relay_.get(); }
  [[nodiscard]] bool outdated() const;
  // What to append to librdkafka's account of a failure. May be empty.
  static std::string cure_for(std::string_view reason);

  // These two are for librdkafka's threads, and may block.
  void refresh_token(rd_kafka_s* client) const;
  [[nodiscard]] int open_socket(int domain, int type, int protocol) const;

 private:
  void add_tls(Config& config);
  void add_sasl(Config& config) const;
  std::string as_file(std::string_view text);

  security::ClientSecurity settings_;
  const login::Credentials* credentials_;
  std::uint64_t generation_ = 0;
  std::vector<int> files_;
  std::unique_ptr<Relay> relay_;
};

}  // namespace twinlog::rdkafka
