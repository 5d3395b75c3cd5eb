#include "console/api/session_routes.h"

#include "common/base/log.h"
#include "common/config/properties.h"
#include "common/config/values.h"

namespace twinlog::console {
namespace {

Users read_users(const std::string& path) {
  try {
    Users users = parse_users(properties::read_file(path), path);
    log::resolved("console users", "console: can read its users again");
    return users;
  } catch (const Error& failure) {
    log::trouble("console users", fmt::format("console: nobody is let in: {}", failure.what()));
    throw Rejection(Status::unavailable, "the file of users cannot be read; the log says why");
  }
}

// A host's cookies go to all of its ports, and several workers may run there.
std::string cookie_name(const mirror::HttpSettings& http) {
  return fmt::format("twinlog-{}", http.listen.value_or(Address{}).port);
}

Response with_cookie(const Call& call, const std::string& session, std::string summary) {
  const mirror::HttpSettings& http = call.config->http;
  const std::string cookie =
      fmt::format("{}={}; Path=/; HttpOnly; SameSite=Strict{}{}", cookie_name(http), session,
                  http.tls ? "; Secure" : "", session.empty() ? "; Max-Age=0" : "");
  return {.body = to_json(report::Report{.summary = std::move(summary)}),
          .headers = {{"Set-Cookie", cookie}}};
}

Response log_in(const Call& call, Logins& logins) {
  const std::string& file = call.config->http.users_file;
  if (file.empty()) throw Rejection(Status::conflict, "there are no users; see http.users");
  const std::string session = logins.log_in(read_users(file), call.text("user"), call.text("password"),
                                            call.request.peer, steady_now());
  log::info("console: {} logged in from {}", call.text("user"), call.request.peer);
  return with_cookie(call, session, "Logged in.");
}

Response log_out(const Call& call, Logins& logins) {
  logins.log_out(field(call.request.cookies, cookie_name(call.config->http)));
  return with_cookie(call, "", "Logged out.");
}

Response show_session(const Call& call, const std::string& version) {
  const bool has_users = !call.config->http.users_file.empty();
  report::Report output{.facts = {{"has_users", has_users}}};
  if (call.caller)
    output.facts.insert(output.facts.end(), {{"user", call.caller->name}, {"role", name(call.caller->role)}});
  if (call.caller || !has_users) {
    output.facts.insert(output.facts.end(),
                        {{"version", version}, {"has_flows", call.config->file.has_value()}});
    report::Table& sites = output.tables.emplace_back(report::Table{"sites"});
    const std::optional<mirror::FlowLoader>& file = call.config->file;
    for (const auto& [alias, settings] : call.config->sites)
      sites.add({{"site", alias}, {"has_registry", file && file->has_registry(alias)}});
    if (file) output.facts.emplace_back("file", for_shell(file->path()));
    report::Table& flows = output.tables.emplace_back(report::Table{"flows"});
    if (file) {
      for (const auto& [source, target] : file->flows_between("", ""))
        flows.add({{"source", source}, {"target", target}});
    }
  }
  return {to_json(output)};
}

}  // namespace

std::optional<Caller> identify(const Request& request, const mirror::HttpSettings& http, Logins& logins) {
  constexpr std::string_view scheme = "bearer ";
  if (http.users_file.empty()) return std::nullopt;
  const Users users = read_users(http.users_file);
  const std::string authorization = field(request.headers, "authorization");
  if (properties::lower_case(authorization).starts_with(scheme))
    return Logins::by_token(users, properties::trim(std::string_view{authorization}.substr(scheme.size())));
  return logins.by_session(users, field(request.cookies, cookie_name(http)), steady_now());
}

std::vector<Route> session_routes(Logins& logins, const std::string& version) {
  using Type = Parameter::Type;
  return {{"GET",
           "/api/session",
           Access::login,
           "Who the caller is, and which sites there are.",
           {},
           {"sites"},
           [version](const Call& call) { return show_session(call, version); }},
          {"POST",
           "/api/login",
           Access::login,
           "Starts a session, which a cookie carries.",
           {{"user", "A name from `twinlog passwd`.", Type::string, true},
            {"password", "Its password.", Type::string, true}},
           {},
           [&logins](const Call& call) { return log_in(call, logins); }},
          {"POST", "/api/logout", Access::login, "Ends it.", {}, {}, [&logins](const Call& call) {
             return log_out(call, logins);
           }}};
}

}  // namespace twinlog::console
