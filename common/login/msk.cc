#include "common/login/msk.h"

#include "common/base/json.h"
#include "common/config/values.h"
#include "common/login/aws_profiles.h"
#include "common/login/aws_sources.h"
#include "common/login/environment.h"
#include "common/login/json.h"
#include "common/login/jwt.h"
#include "common/login/token_methods.h"

namespace twinlog::login {
namespace {

constexpr const char* msk_version = "2020_10_22";

// In the order of Amazon's plug-in for Java.
AwsKey default_key() {
  const std::string profile = variable("AWS_PROFILE", "default");
  if (auto key = environment_key()) return *key;
  const AwsProfiles profiles;
  if (auto key = web_identity_key(profiles.region(profile))) return *key;
  if (auto key = profiles.key(profile)) return *key;
  if (profile != "default")
    throw Error(ErrorKind::login,
                "AWS_PROFILE names {}, which has no keys or role in ~/.aws/config or ~/.aws/credentials; SSO "
                "is not supported",
                profile);
  if (auto key = container_key()) return *key;
  constexpr std::string_view none =
      "no AWS credentials in the variables, a web identity, a profile or a container";
  try {
    if (auto key = instance_key()) return *key;
  } catch (const Error& failure) {
    throw Error(ErrorKind::login, "{}, and {}", none, failure.what());
  }
  throw Error(ErrorKind::login, "{}, and instance metadata is switched off", none);
}

// What the options name, before the default chain.
struct NamedAwsKeys {
  std::string profile;
  AwsRole role;
  std::optional<AwsKey> caller;
  bool may_fall_back = true;
  bool logs_key = false;

  [[nodiscard]] AwsKey named_key() const {
    if (!profile.empty()) {
      if (auto key = AwsProfiles{}.key(profile)) return *key;
      if (role.arn.empty())
        throw Error(ErrorKind::login,
                    "awsProfileName names {}, which has no keys or role in ~/.aws/config or "
                    "~/.aws/credentials; SSO is not supported",
                    profile);
    }
    return assume_role(role, caller ? *caller : default_key());
  }

  AwsKey find() {
    if (profile.empty() && role.arn.empty()) return default_key();
    try {
      AwsKey key = named_key();
      may_fall_back = false;  // An outage of STS must not change who is logged in.
      return key;
    } catch (const Error& failure) {
      if (!may_fall_back) throw;
      log::trouble("AWS identity " + profile + role.arn,
                   fmt::format("{}; trying the default AWS credentials, which may be another identity's. "
                               "awsAddDefaultProviders=false forbids that",
                               failure.what()));
    }
    return default_key();
  }

  AwsKey operator()() {
    AwsKey key = find();
    if (logs_key) log::info("logging in to MSK with the AWS key {}", key.id);
    return key;
  }
};

AwsRole read_role(LoginOptions& options, std::optional<AwsKey>& caller) {
  AwsRole role{.arn = options.text({"awsRoleArn"})};
  if (role.arn.empty()) return role;
  role.session_name = options.text({"awsRoleSessionName"}, "aws-msk-iam-auth");
  role.external_id = options.text({"awsRoleExternalId"});
  role.sts_region = options.text({"awsStsRegion"});
  if (role.sts_region == "aws-global") role.sts_region.clear();
  if (role.sts_region != region_in(role.sts_region))
    throw setting_error(jaas_key, "awsStsRegion must be a region, such as us-east-1");
  role.uses_fips = options.flag("awsShouldUseFips", false);
  const AwsKey key{options.text({"awsRoleAccessKeyId"}), options.text({"awsRoleSecretAccessKey"}),
                   options.text({"awsRoleSessionToken"})};
  if (key.id.empty() != key.secret.empty())
    throw setting_error(jaas_key, "give both awsRoleAccessKeyId and awsRoleSecretAccessKey, or neither");
  if (!key.id.empty()) caller = key;
  return role;
}

class MskClient final : public SaslClient {
 public:
  MskClient(MskIdentity& identity, std::string host) : identity_(&identity), host_(std::move(host)) {}

  std::optional<std::string> step(std::string_view challenge) override {
    if (std::exchange(sent_, true)) {
      if (read_members(std::string{challenge})["version"] != msk_version)
        throw Error(ErrorKind::login, "the broker does not confirm the login as MSK does");
      return std::nullopt;
    }
    const AwsKey key = identity_->key();
    const std::string region = identity_->region_for(host_);
    Claims members{{"version", msk_version}, {"host", host_}, {"user-agent", "twinlog"}};
    for (const auto& [name, value] : presign_connect(key, host_, region, wall_now()))
      members[properties::lower_case(name)] = value;
    return write_object(members);
  }

 private:
  MskIdentity* identity_;
  std::string host_;
  bool sent_ = false;
};

}  // namespace

MskIdentity::MskIdentity(LoginOptions& options) : profile_(options.text({"awsProfileName"})) {
  if (!options.text({"awsMskRegionProvider"}).empty())
    throw setting_error(jaas_key,
                        "Twinlog has no equivalent of awsMskRegionProvider's Java class; remove it, and set "
                        "AWS_REGION if the brokers' names hold no region");
  NamedAwsKeys named{.profile = profile_,
                     .may_fall_back = options.flag("awsAddDefaultProviders", true),
                     .logs_key = options.flag("awsDebugCreds", false)};
  named.role = read_role(options, named.caller);
  if (!named.may_fall_back && profile_.empty() && named.role.arn.empty())
    throw setting_error(
        jaas_key, "awsAddDefaultProviders=false leaves no credentials; add awsProfileName or awsRoleArn");
  const Retries retries{options.number("awsMaxRetries", 3, 100), Duration{250},
                        Duration{options.number("awsMaxBackOffTimeMs", 5'000, 600'000)}};
  keys_ = std::make_unique<Renewing<AwsKey>>(named, retries);
}

std::string MskIdentity::region_for(const std::string& host) {
  if (std::string region = region_in(host); !region.empty()) return region;
  const std::scoped_lock lock{mutex_};
  std::string cause;
  try {
    if (own_region_.empty())
      own_region_ = AwsProfiles{}.region(profile_.empty() ? variable("AWS_PROFILE", "default") : profile_);
    if (own_region_.empty()) own_region_ = instance_region();
  } catch (const Error& failure) {
    cause = fmt::format(" ({})", failure.what());
  }
  if (own_region_.empty())
    throw Error(ErrorKind::login, "the name {} holds no AWS region; set AWS_REGION{}", host, cause);
  return own_region_;
}

std::unique_ptr<SaslClient> make_msk_client(MskIdentity& identity, std::string host) {
  return std::make_unique<MskClient>(identity, std::move(host));
}

TokenMethod msk_tokens(LoginOptions& options) {
  return {[identity = std::make_shared<MskIdentity>(options), broker = first_broker(options)] {
    const AwsKey key = identity->key();
    const std::string region = identity->region_for(broker);
    const std::string host = fmt::format("kafka.{}.amazonaws.com", region);
    const Timestamp now = std::chrono::floor<std::chrono::seconds>(wall_now());
    http::Fields query = presign_connect(key, host, region, now);
    query.emplace_back("User-Agent", "twinlog");
    return Token{to_base64_url(fmt::format("https://{}/?{}", host, http::encode_form(query))),
                 std::min(now + msk_signature_life, key.expires_at)};
  }};
}

}  // namespace twinlog::login
