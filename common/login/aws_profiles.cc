#include "common/login/aws_profiles.h"

#include <unistd.h>

#include <sstream>

#include "common/config/values.h"
#include "common/login/aws_sources.h"
#include "common/login/environment.h"
#include "common/login/renewing.h"

namespace twinlog::login {
namespace {

std::optional<AwsKey> stored_key(Properties& profile) {
  if (profile["aws_access_key_id"].empty() || profile["aws_secret_access_key"].empty()) return std::nullopt;
  return AwsKey{profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"],
                wall_now() + assumed_life};
}

}  // namespace

AwsProfiles::AwsProfiles() {
  read(variable("AWS_CONFIG_FILE", variable("HOME") + "/.aws/config"), true);
  read(variable("AWS_SHARED_CREDENTIALS_FILE", variable("HOME") + "/.aws/credentials"), false);
}

void AwsProfiles::read(const std::string& path, bool has_prefixes) {
  // A service that is denied its home directory has no profiles.
  if (::access(path.c_str(), F_OK) != 0) return;
  std::istringstream lines{read_secret_file(path)};
  Properties* profile = nullptr;
  bool is_nested = false;  // Under a key without a value, indented lines are a service's own settings.
  for (std::string raw; std::getline(lines, raw);) {
    const std::string_view line =
        properties::trim(raw.erase(std::min({raw.find(" #"), raw.find(" ;"), raw.size()})));
    if (line.starts_with('[')) {
      std::string_view name = properties::trim(line.substr(1, line.find(']') - 1));
      const bool has_prefix = has_prefixes && name.starts_with("profile ");
      if (has_prefix) name = properties::trim(name.substr(name.find(' ')));
      profile = has_prefix || !has_prefixes || name == "default" ? &profiles_[std::string{name}] : nullptr;
      is_nested = false;
      continue;
    }
    const std::size_t sign = line.find('=');
    if (profile == nullptr || sign == std::string_view::npos || line.starts_with('#') ||
        line.starts_with(';') || (is_nested && properties::starts_with_blank(raw)))
      continue;
    const std::string_view value = properties::trim(line.substr(sign + 1));
    (*profile)[properties::lower_case(properties::trim(line.substr(0, sign)))] = value;
    is_nested = value.empty();
  }
}

std::string AwsProfiles::region(const std::string& name) const {
  Properties profile = profiles_.contains(name) ? profiles_.at(name) : Properties{};
  const std::string property = java_property("aws.region");
  return property.empty() ? variable("AWS_REGION", variable("AWS_DEFAULT_REGION", profile["region"]))
                          : property;
}

AwsKey AwsProfiles::caller_for(const std::string& name, Properties& profile, int roles_left) const {
  std::optional<AwsKey> caller;
  const std::string& source = profile["source_profile"];
  if (!source.empty()) caller = source == name ? stored_key(profile) : key(source, roles_left - 1);
  if (profile["credential_source"] == "Environment") caller = environment_key();
  if (profile["credential_source"] == "EcsContainer") caller = container_key();
  if (profile["credential_source"] == "Ec2InstanceMetadata") caller = instance_key();
  if (!caller)
    throw Error(ErrorKind::login,
                "the AWS profile {} has a role_arn, but its source_profile or credential_source gives no key",
                name);
  return *caller;
}

std::optional<AwsKey> AwsProfiles::key(const std::string& name, int roles_left) const {
  if (!profiles_.contains(name)) return std::nullopt;
  if (roles_left == 0)
    throw Error(ErrorKind::login, "the AWS profile {} is in a loop of source_profile, or over 5 deep", name);
  Properties profile = profiles_.at(name);
  if (!profile["mfa_serial"].empty() || !profile["sso_role_name"].empty())
    throw Error(
        ErrorKind::login,
        "the AWS profile {} needs a person to log in, by SSO or MFA; use a key, a role or credential_process",
        name);
  if (!profile["role_arn"].empty()) {
    AwsRole role{profile["role_arn"], profile["role_session_name"], "", profile["duration_seconds"],
                 region(name)};
    if (!profile["web_identity_token_file"].empty())
      return assume_role_with_token(role, profile["web_identity_token_file"]);
    role.external_id = profile["external_id"];
    return assume_role(role, caller_for(name, profile, roles_left));
  }
  if (!profile["credential_process"].empty()) return process_key(profile["credential_process"]);
  return stored_key(profile);
}

}  // namespace twinlog::login
