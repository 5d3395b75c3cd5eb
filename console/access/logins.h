#pragma once

#include <mutex>

#include "console/access/attempts.h"
#include "console/access/users.h"

namespace twinlog::console {

struct Caller {
  std::string name;
  Role role{};
};

// Who is logged in. Thread-safe, and reads no file or clock.
class Logins {
 public:
  static constexpr std::chrono::hours session_length{12};
  static constexpr std::size_t most_sessions = 1000;

  // Returns the session's id. Throws Rejection.
  std::string log_in(const Users& users, const std::string& name, const std::string& password,
                     const std::string& address, Instant now);
  void log_out(const std::string& session);
  // A session ends when its user is changed or removed.
  std::optional<Caller> by_session(const Users& users, const std::string& session, Instant now);
  static std::optional<Caller> by_token(const Users& users, std::string_view token);

 private:
  struct Session {
    std::string user;
    Credential credential;
    Instant ends;
  };

  std::mutex mutex_;
  Attempts attempts_;
  std::map<std::string, Session>
      sessions_;  // By the digests of their ids, so that a search's time tells nothing.
};

}  // namespace twinlog::console
