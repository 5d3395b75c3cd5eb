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
  std::vector<Problem> errors;
  std::vector<std::string> ignored_keys;  // Accepted, but with no effect.
};

// Checks every key, and the key stores that they name. Writes nothing and listens nowhere.
Validation validate(const Properties& properties);

// Makes a stopped controller its cluster's only one, after a majority has been lost for good. Returns the
// number of topics that it knows. Throws Error, having changed nothing.
std::size_t recover_controller(const Properties& properties);

class Engine {
 public:
  // Runs on a thread of its own. A node that needs no other returns once it serves clients, and any other
  // once it has its ports and directories. Throws Error for what validate() refuses, a taken port, or a
  // directory that is locked, damaged or Kafka's. `on_failure` is called on that thread if the engine later
  // stops by itself, after it has logged why.
  explicit Engine(const Properties& properties, std::function<void()> on_failure = {});
  // Does a controlled shutdown: moves leadership, closes every connection, and then flushes and closes the
  // logs.
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Where clients are told to connect, for each listener in turn. A port of 0 has become the real one.
  [[nodiscard]] const std::vector<Address>& addresses() const;
  [[nodiscard]] bool is_broker() const;
  // From any thread. Whether it has joined its cluster, and serves.
  [[nodiscard]] bool is_ready() const;
  // From any thread. None if the engine is too busy to tell within two seconds.
  [[nodiscard]] std::optional<Stats> stats() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace twinlog::engine
