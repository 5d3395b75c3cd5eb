#include "common/login/endpoint.h"

#include "common/login/json.h"

namespace twinlog::login {

http::Request form_post(std::string url, const http::Fields& form) {
  http::Fields stated = form;
  std::erase_if(stated, [](const auto& field) { return field.second.empty(); });
  return {.method = "POST",
          .url = std::move(url),
          .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
          .body = http::encode_form(stated)};
}

std::string call_endpoint(http::Client& client, const http::Request& request, std::string_view what,
                          std::string_view cure) {
  std::string place{what};
  http::Response response;
  try {
    place += ' ' + to_string(http::parse_url(request.url).address);
    response = client.send_and_wait(request);
  } catch (const Error& failure) {
    throw Error(ErrorKind::login, "{}: {}", place, failure.what());
  }
  if (response.is_success()) return std::move(response.body);
  // Only the standard code is shown, because a description may quote the request.
  std::string code = read_members(response.body)["error"] + xml_element(response.body, "Code");
  if (code.find_first_of(" {") != std::string::npos) code.clear();
  throw Error(ErrorKind::login, "{} responds with HTTP {}{}{:.40}; {}", place, response.status,
              code.empty() ? "" : " ", code, cure);
}

std::string xml_element(std::string_view xml, std::string_view name) {
  const std::string tag = fmt::format("<{}>", name);
  const std::size_t at = xml.find(tag);
  if (at == std::string_view::npos) return {};
  xml.remove_prefix(at + tag.size());
  return std::string{xml.substr(0, xml.find('<'))};
}

std::string joined_url(std::string base, std::string_view path) {
  if (base.ends_with('/')) base.pop_back();
  return base += path;
}

}  // namespace twinlog::login
