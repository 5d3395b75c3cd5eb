#include "console/access/logins.h"

#include <openssl/evp.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/security/crypto.h"
#include "console/http/message.h"

namespace twinlog::console {
namespace {

std::string key_of(const std::string& session) { return security::digest(EVP_sha256(), session); }

}  // namespace

std::string Logins::log_in(const Users& users, const std::string& name, const std::string& password,
                           const std::string& address, Instant now) {
  std::unique_lock lock{mutex_};
  if (const Duration wait = attempts_.begin(address, name, now); wait > Duration{0}) {
    const std::string seconds = std::to_string(std::chrono::ceil<std::chrono::seconds>(wait).count());
    throw Rejection(Status::too_many_requests, "too many wrong passwords; try again in " + seconds + " s",
                    {{"Retry-After", seconds}});
  }
  lock.unlock();
  const auto user = users.people.find(name);
  // An unknown name takes as long to refuse as a known one.
  const Credential credential =
      user == users.people.end() ? Credential{.iterations = password_iterations} : user->second;
  if (!credential.matches(password)) {
    log::warning("console: a login from {} failed", address);
    throw Rejection(Status::unauthorized, "the name or the password is wrong");
  }
  lock.lock();
  attempts_.succeeded(address, name);
  if (sessions_.size() >= most_sessions)
    sessions_.erase(
        std::ranges::min_element(sessions_, {}, [](const auto& entry) { return entry.second.ends; }));
  std::string session = new_token();
  sessions_[key_of(session)] = {name, credential, now + session_length};
  return session;
}

void Logins::log_out(const std::string& session) {
  const std::scoped_lock lock{mutex_};
  sessions_.erase(key_of(session));
}

std::optional<Caller> Logins::by_session(const Users& users, const std::string& session, Instant now) {
  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(key_of(session));
  if (found == sessions_.end()) return std::nullopt;
  const auto& [name, credential, ends] = found->second;
  if (now >= ends || !users.people.contains(name) || users.people.at(name) != credential) return std::nullopt;
  return Caller{name, credential.role};
}

std::optional<Caller> Logins::by_token(const Users& users, std::string_view token) {
  for (const auto& [name, credential] : users.tokens) {
    if (credential.matches(token)) return Caller{name, credential.role};
  }
  return std::nullopt;
}

}  // namespace twinlog::console
