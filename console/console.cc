#include "console/console.h"

#include <Poco/Environment.h>

#include <algorithm>
#include <shared_mutex>

#include "common/base/log.h"
#include "common/config/properties.h"
#include "common/config/values.h"
#include "console/api/session_routes.h"
#include "console/health.h"
#include "console/http/server.h"
#include "console/metrics/metrics.h"
#include "console/pages.h"
#include "engine/engine.h"

namespace twinlog::console {
namespace {

const std::string plain_text = "text/plain; charset=utf-8";

Response verdict(const std::string& faults) {
  return faults.empty() ? Response{"ok\n", plain_text} : Response{faults, plain_text, Status::unavailable};
}

Route route_to(const WebFile& file) {
  const Fields types{
      {"html", "text/html"}, {"css", "text/css"}, {"js", "text/javascript"}, {"svg", "image/svg+xml"}};
  const std::string name{file.name};
  const std::string type = types.at(name.substr(name.rfind('.') + 1)) + "; charset=utf-8";
  return {.method = "GET",
          .path = name == "index.html" ? "/" : "/" + name,
          .need = Access::page,
          .handle = [file, type](const Call& /*call*/) { return Response{std::string{file.text}, type}; }};
}

// Counts a request that may wait for a site or a hash. Those leave threads for health and metrics.
class SlowRequest {
 public:
  explicit SlowRequest(std::atomic<int>& count) : count_(&count) {
    if (++count <= HttpServer::most_threads / 2) return;
    --count;
    throw Rejection(Status::unavailable, "too many requests are under way; try again",
                    {{"Retry-After", "5"}});
  }
  ~SlowRequest() { --*count_; }
  SlowRequest(const SlowRequest&) = delete;
  SlowRequest& operator=(const SlowRequest&) = delete;

 private:
  std::atomic<int>* count_;
};

}  // namespace

struct Console::State {
  State(const mirror::StatusRegistry& flows, std::string program_version)
      : statuses(&flows), version(std::move(program_version)) {
    routes = {
        {"GET",
         "/healthz",
         Access::health,
         "200 unless an event loop is stuck.",
         {},
         {},
         [](const Call& /*call*/) { return verdict(health_faults(io::longest_loop_delay())); },
         "text/plain"},
        {"GET",
         "/readyz",
         Access::health,
         "200 while the engines serve and every flow hears from its target.",
         {},
         {},
         [this](const Call& /*call*/) { return readiness(); },
         "text/plain"},
        {"GET",
         "/metrics",
         Access::metrics,
         "Metrics in Prometheus's format.",
         {},
         {},
         [this](const Call& call) { return metrics(call.config->http.sums_metrics_by_topic); },
         "text/plain"},
        {"GET", "/api/openapi.json", Access::page, "This description.", {}, {}, [this](const Call& /*call*/) {
           return Response{describe_api(routes, version)};
         }}};
    for (const std::vector<Route>& more :
         {session_routes(logins, version), flow_routes(), switch_routes(), sample_routes(flows),
          site_routes(), message_routes(), group_routes(), schema_routes()})
      routes.insert(routes.end(), more.begin(), more.end());
    for (const WebFile& file : web_files()) routes.push_back(route_to(file));
  }

  Response readiness() {
    const std::shared_lock lock{engines_mutex};
    if (!engines) return verdict("the process is starting or stopping\n");
    std::string faults = health_faults(io::longest_loop_delay());
    for (const auto& [site, engine] : *engines) {
      if (!engine->is_ready()) faults += fmt::format("the engine of {} has not joined its cluster\n", site);
    }
    return verdict(faults + readiness_faults(statuses->read(), steady_now()) +
                   gateway_faults(statuses->read_gateways()));
  }

  Response metrics(bool by_topic) {
    std::map<std::string, engine::Stats> brokers;
    if (const std::shared_lock lock{engines_mutex}; engines) {
      for (const auto& [site, engine] : *engines) {
        if (std::optional<engine::Stats> stats = engine->stats()) brokers[site] = std::move(*stats);
      }
    }
    const auto write = [this, by_topic, brokers = std::move(brokers)](std::ostream& out) {
      const mirror::StatusRegistry::Flows flows = statuses->read();
      write_process_metrics(out, version, started);
      write_flow_metrics(out, flows, steady_now(), wall_now());
      write_link_metrics(out, flows, by_topic, steady_now(), wall_now());
      write_gateway_metrics(out, statuses->read_gateways());
      write_broker_metrics(out, brokers);
    };
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .write_body = write};
  }

  [[nodiscard]] const Route& route_of(const Request& request) const {
    std::string allowed;
    for (const Route& route : routes) {
      if (route.path != request.path) continue;
      if (route.method == (request.method == "HEAD" ? "GET" : request.method)) return route;
      allowed += (allowed.empty() ? "" : ", ") + route.method;
    }
    if (allowed.empty())
      throw Rejection(Status::not_found, "there is no such page; /api/openapi.json lists the API");
    throw Rejection(Status::method_not_allowed, "this takes " + allowed, {{"Allow", allowed}});
  }

  Response respond(const Request& request, const Guard& guard) {
    const Route& route = route_of(request);
    Call call{request, config.load(), std::nullopt, executor};
    std::optional<SlowRequest> slow;
    if (route.need >= Access::login) {
      slow.emplace(slow_requests);
      call.caller = identify(request, call.config->http, logins);
    }
    guard.admit(request, route.need, call.caller);
    if (route.need >= Access::login) check_parameters(route, request.parameters);
    return route.handle(call);
  }

  // Call it while no server runs, so that no request sees one's guard with another's settings.
  void listen(std::shared_ptr<const ConsoleConfig> wanted) {
    const mirror::HttpSettings& http = wanted->http;
    config = wanted;
    if (!http.listen) return;
    if (!http.users_file.empty()) parse_users(properties::read_file(http.users_file), http.users_file);
    try {
      server.emplace(*http.listen, http.tls);
    } catch (const Error& failure) {
      if (!http.is_default_address) throw;
      return log::warning("there is no console, health check or metrics: {}", failure.what());
    }
    Guard guard{server->is_loopback(), !http.users_file.empty(), http.hosts};
    guard.hosts.push_back(properties::lower_case(http.listen->host));
    guard.hosts.push_back(properties::lower_case(Poco::Environment::nodeName()));
    server->serve([this, guard](const Request& request) { return respond(request, guard); });
    log::info("serving {} at {}://{}/",
              guard.is_loopback || guard.has_users ? "the console" : "health and metrics",
              http.tls ? "https" : "http", to_string(*http.listen));
    if (!guard.is_loopback && guard.has_users && !http.tls)
      log::warning(
          "console: passwords and messages cross the network unencrypted; set http.ssl.keystore.location");
  }

  const mirror::StatusRegistry* statuses;
  const std::string version;
  const Timestamp started = wall_now();
  std::atomic<std::shared_ptr<const ConsoleConfig>> config;
  std::shared_mutex engines_mutex;
  std::optional<Engines> engines;
  std::atomic<int> slow_requests = 0;
  Logins logins;
  std::vector<Route> routes;
  AdminExecutor executor;
  std::optional<HttpServer> server;
};

Console::Console(ConsoleConfig config, const mirror::StatusRegistry& statuses, std::string version)
    : state_(std::make_unique<State>(statuses, std::move(version))) {
  state_->listen(std::make_shared<ConsoleConfig>(std::move(config)));
}

// The executor closes first, so that no request waits for a site.
Console::~Console() { state_->executor.close(); }

void Console::apply(ConsoleConfig config) {
  const auto wanted = std::make_shared<const ConsoleConfig>(std::move(config));
  const auto before = state_->config.load();
  if (state_->server && wanted->http == before->http && !wanted->http.tls) {
    state_->config = wanted;
    return;
  }
  state_->server.reset();
  for (const auto& choice : {wanted, before}) {
    try {
      return state_->listen(choice);
    } catch (const Error& failure) {
      log::error("console: cannot use the {} http settings: {}", choice == wanted ? "new" : "old",
                 failure.what());
    }
  }
}

void Console::show(ConsoleConfig config) {
  state_->config = std::make_shared<const ConsoleConfig>(std::move(config));
}

void Console::begin_service(Engines engines) {
  const std::scoped_lock lock{state_->engines_mutex};
  state_->engines = std::move(engines);
}

void Console::end_service() {
  const std::scoped_lock lock{state_->engines_mutex};
  state_->engines.reset();
}

}  // namespace twinlog::console
