#pragma once

// The engine: a broker that speaks Kafka's protocol. This is all that the rest of the program sees of it.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/address.h"
#include "engine/settings/environment.h"
#include "engine/settings/settings.h"
#include "engine/stats.h"

namespace twinlog::engine {

struct Validation {
  std::vector<KeyProblem> errors;
  std::vector<std::string> ignored_keys;  // Accepted, but with no effect.
};

// Checks every key, and the key stores that they name. Writes nothing and listens nowhere.
Validation validate(const Properties& properties);

class Engine {
 public:
  // Recovers the data folders and returns once clients are being served, on a thread of the engine's own.
  // Throws Error for what validate() refuses, a taken port, or a folder that is locked, damaged or Kafka's.
  // `on_failure` is called on that thread if the engine later stops by itself, after it has logged why.
  explicit Engine(const Properties& properties, std::function<void()> on_failure = {});
  // Closes every connection, then flushes and closes the logs.
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Where clients are told to connect, for each listener in turn. A port of 0 has become the real one.
  [[nodiscard]] const std::vector<Address>& addresses() const;
  // From any thread. None if the engine is too busy to tell within two seconds.
  [[nodiscard]] std::optional<Stats> stats() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlog::engine
