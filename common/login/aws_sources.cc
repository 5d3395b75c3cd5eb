#include "common/login/aws_sources.h"

#include <Poco/DateTime.h>
#include <Poco/DateTimeFormat.h>
#include <Poco/DateTimeParser.h>
#include <Poco/Exception.h>
#include <Poco/Pipe.h>
#include <Poco/Process.h>
#include <poll.h>

#include <array>

#include "common/config/values.h"
#include "common/login/endpoint.h"
#include "common/login/environment.h"
#include "common/login/json.h"
#include "common/login/renewing.h"

namespace twinlog::login {
namespace {

AwsKey key_from(Properties members, std::string_view source) {
  AwsKey key{members["AccessKeyId"], members["SecretAccessKey"],
             members[members.contains("Token") ? "Token" : "SessionToken"], wall_now() + assumed_life};
  if (key.id.empty() || key.secret.empty())
    throw Error(ErrorKind::login, "{} gave no AccessKeyId and SecretAccessKey", source);
  if (members["Expiration"].empty()) return key;
  Poco::DateTime time;
  int zone = 0;
  if (!Poco::DateTimeParser::tryParse(Poco::DateTimeFormat::ISO8601_FRAC_FORMAT, members["Expiration"], time,
                                      zone))
    throw Error(ErrorKind::login, "{} gave an Expiration that is not in ISO 8601", source);
  time.makeUTC(zone);
  key.expires_at = Timestamp{Duration{time.timestamp().epochMicroseconds() / 1000}};
  return key;
}

http::Request sts_request(const AwsRole& role, const char* action, const std::string& token) {
  return form_post(variable("AWS_ENDPOINT_URL_STS",
                            variable("AWS_ENDPOINT_URL", sts_url(role.sts_region, role.uses_fips))),
                   {{"Action", action},
                    {"Version", "2011-06-15"},
                    {"RoleArn", role.arn},
                    {"RoleSessionName", role.session_name.empty() ? "twinlog" : role.session_name},
                    {"ExternalId", role.external_id},
                    {"DurationSeconds", role.duration_s},
                    {"WebIdentityToken", token}});
}

AwsKey ask_sts(const AwsRole& role, const http::Request& request) {
  http::Client client;
  const std::string xml =
      call_endpoint(client, request, "STS at",
                    fmt::format("check that {} trusts this caller, and this machine's clock", role.arn));
  Properties members;
  for (const char* name : {"AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration"})
    members[name] = xml_element(xml, name);
  return key_from(members, "STS");
}

bool has_instance_metadata() {
  return properties::lower_case(variable("AWS_EC2_METADATA_DISABLED")) != "true";
}

// One session of IMDSv2.
class InstanceMetadata {
 public:
  InstanceMetadata() {
    const bool is_ipv6 = properties::lower_case(variable("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE")) == "ipv6";
    base_ = variable("AWS_EC2_METADATA_SERVICE_ENDPOINT",
                     is_ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254");
    token_ = call_endpoint(client_,
                           {.method = "PUT",
                            .url = joined_url(base_, "/latest/api/token"),
                            .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "21600"}}},
                           what, "switch on IMDSv2");
  }

  std::string get(const std::string& path) {
    const http::Request request{.url = joined_url(base_, "/latest/meta-data/" + path),
                                .headers = {{"x-aws-ec2-metadata-token", token_}}};
    return std::string{properties::trim(call_endpoint(client_, request, what, "give the instance a role"))};
  }

 private:
  static constexpr std::string_view what = "EC2's instance metadata at";

  http::Client client_{{}, {.connect = metadata_limits.connect, .response = Duration{2'000}}};
  std::string base_;
  std::string token_;
};

// Empty if it does not end in time, or prints too much.
std::optional<std::string> read_output(Poco::Pipe& pipe) {
  constexpr std::size_t limit = 1 << 20;
  const Instant deadline = steady_now() + std::chrono::minutes{1};
  std::string output;
  std::array<char, 4096> block{};
  while (steady_now() < deadline && output.size() <= limit) {
    pollfd readable{.fd = pipe.readHandle(), .events = POLLIN};
    if (::poll(&readable, 1, 1000) <= 0) continue;
    const int size = pipe.readBytes(block.data(), static_cast<int>(block.size()));
    if (size == 0) return output;
    output.append(block.data(), static_cast<std::size_t>(size));
  }
  return std::nullopt;
}

}  // namespace

std::string sts_url(const std::string& region, bool uses_fips) {
  if (region.empty() && !uses_fips) return "https://sts.amazonaws.com/";
  // In GovCloud the ordinary endpoint is the one for FIPS.
  return fmt::format("https://sts{}.{}.amazonaws.{}/",
                     uses_fips && !region.starts_with("us-gov-") ? "-fips" : "",
                     region.empty() ? "us-east-1" : region,
                     region.starts_with("cn-")     ? "com.cn"
                     : region.starts_with("eusc-") ? "eu"
                                                   : "com");
}

bool is_safe_for_container_token(const http::Url& url) {
  const std::string& host = url.address.host;
  const bool is_loopback =
      host == "localhost" || host == "::1" ||
      (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
  return url.is_https || is_loopback || host == "169.254.170.2" || host == "169.254.170.23" ||
         host == "fd00:ec2::23";
}

std::optional<AwsKey> environment_key() {
  for (AwsKey key : {AwsKey{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                            variable("AWS_SESSION_TOKEN")},
                     AwsKey{java_property("aws.accessKeyId"), java_property("aws.secretAccessKey"),
                            java_property("aws.sessionToken")}}) {
    if (key.id.empty()) continue;
    if (key.secret.empty())
      throw Error(ErrorKind::login, "an AWS key's id is set without its secret; set AWS_SECRET_ACCESS_KEY");
    key.expires_at = wall_now() + assumed_life;
    return key;
  }
  return std::nullopt;
}

std::optional<AwsKey> web_identity_key(const std::string& region) {
  const std::string file = variable("AWS_WEB_IDENTITY_TOKEN_FILE");
  if (file.empty()) return std::nullopt;
  if (variable("AWS_ROLE_ARN").empty())
    throw Error(ErrorKind::login, "AWS_WEB_IDENTITY_TOKEN_FILE is set without AWS_ROLE_ARN");
  return assume_role_with_token({.arn = variable("AWS_ROLE_ARN"),
                                 .session_name = variable("AWS_ROLE_SESSION_NAME"),
                                 .sts_region = region},
                                file);
}

std::optional<AwsKey> container_key() {
  const std::string path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  http::Request request{
      .url = path.empty()
                 ? variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")
                 : joined_url(variable("AWS_CONTAINER_SERVICE_ENDPOINT", "http://169.254.170.2"), path)};
  if (request.url.empty()) return std::nullopt;
  if (!is_safe_for_container_token(http::parse_url(request.url)))
    throw Error(
        ErrorKind::login,
        "AWS_CONTAINER_CREDENTIALS_FULL_URI must be https, or name loopback or the agent of ECS or EKS");
  const std::string file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  const std::string token =
      file.empty() ? variable("AWS_CONTAINER_AUTHORIZATION_TOKEN") : read_secret_file(file);
  if (!token.empty()) request.headers.emplace_back("Authorization", token);
  http::Client client{{}, metadata_limits};
  return key_from(read_members(call_endpoint(client, request, "the container's credentials endpoint",
                                             "give the task or pod a role")),
                  "the container's credentials endpoint");
}

std::optional<AwsKey> instance_key() {
  if (!has_instance_metadata()) return std::nullopt;
  const std::string roles = "iam/security-credentials/";
  InstanceMetadata metadata;
  const std::string names = metadata.get(roles);
  return key_from(read_members(metadata.get(roles + names.substr(0, names.find('\n')))), "instance metadata");
}

std::string instance_region() {
  return has_instance_metadata() ? InstanceMetadata{}.get("placement/region") : "";
}

AwsKey assume_role(const AwsRole& role, const AwsKey& caller) {
  http::Request request = sts_request(role, "AssumeRole", "");
  sign_for_sts(request, caller, role.sts_region.empty() ? "us-east-1" : role.sts_region, wall_now());
  return ask_sts(role, request);
}

AwsKey assume_role_with_token(const AwsRole& role, const std::string& token_file) {
  std::string token;
  try {
    token = read_secret_file(token_file);
  } catch (const Error& failure) {
    throw Error(ErrorKind::login,
                "the web identity has no token: {}; mount it, or correct AWS_WEB_IDENTITY_TOKEN_FILE or the "
                "profile's web_identity_token_file",
                failure.what());
  }
  return ask_sts(role, sts_request(role, "AssumeRoleWithWebIdentity", token));
}

AwsKey process_key(const std::string& command) {
  try {
    Poco::Pipe pipe;
    Poco::ProcessHandle process = Poco::Process::launch("/bin/sh", {"-c", command}, nullptr, &pipe, nullptr);
    const std::optional<std::string> output = read_output(pipe);
    if (!output) Poco::Process::kill(process);
    const int status = process.wait();
    if (!output)
      throw Error(ErrorKind::login, "credential_process ran for over a minute, or printed over 1 MiB");
    if (status != 0) throw Error(ErrorKind::login, "credential_process ended with status {}", status);
    return key_from(read_members(*output), "credential_process");
  } catch (const Poco::Exception& fault) {
    throw Error(ErrorKind::login, "credential_process cannot be run: {}", fault.name());
  }
}

}  // namespace twinlog::login
