#pragma once

// The API as data, from which both its responses and its description follow.

#include <functional>

#include "console/access/guard.h"
#include "console/api/admin_executor.h"
#include "console/api/console_config.h"
#include "mirror/sync/status_registry.h"

namespace twinlog::console {

struct Parameter {
  enum class Type : std::uint8_t { string, integer, boolean };

  std::string name;
  std::string help;
  Type type = Type::string;
  bool required = false;
};

// A request that was admitted, and whose parameters are those of its route.
struct Call {
  const Request& request;
  std::shared_ptr<const ConsoleConfig> config;
  std::optional<Caller> caller;
  AdminExecutor& executor;

  [[nodiscard]] std::string text(const std::string& name, const std::string& fallback = {}) const {
    return field(request.parameters, name, fallback);
  }
  [[nodiscard]] bool flag(const std::string& name) const;
  // Throws Error if it is outside the range.
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& name, std::int64_t least,
                                                   std::int64_t most) const;
  // Logs who asked for a change.
  void note(std::string_view action) const;
};

struct Route {
  std::string method;
  std::string path;
  Access need{};
  std::string summary;
  std::vector<Parameter> parameters;
  std::vector<std::string> tables;  // Of the report that it responds with.
  std::function<Response(const Call&)> handle;
  std::string content_type = "application/json";
};

// Throws Error for one that is unknown, missing or of the wrong type.
void check_parameters(const Route& route, const Fields& given);

// Each set keeps its own state, which is safe to use from any thread.
std::vector<Route> flow_routes();
std::vector<Route> switch_routes();
std::vector<Route> sample_routes(const mirror::StatusRegistry& statuses);
std::vector<Route> site_routes();
std::vector<Route> message_routes();
std::vector<Route> group_routes();
std::vector<Route> schema_routes();

// OpenAPI 3.0.
std::string describe_api(const std::vector<Route>& routes, const std::string& version);

// As one word of a command that is to be typed.
std::string for_shell(const std::string& word);

}  // namespace twinlog::console
