#include "common/login/read_security.h"

#include <gmock/gmock.h>
#include "common/login/credentials.h"
#include "tests/unit/support/errors.h"

namespace twinlog::login {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

const std::string modules = "org.apache.kafka.common.security.";
const std::string plain_login =
    modules + R"(plain.PlainLoginModule required username="u" password="sesame";)";

const std::string iam_module = "software.amazon.msk.auth.iam.IAMLoginModule required ";

Properties sasl(const std::string& mechanism, const std::string& jaas) {
  return {{"security.protocol", "SASL_PLAINTEXT"}, {"sasl.mechanism", mechanism}, {"sasl.jaas.config", jaas}};
}
Properties ssl(const std::string& key, const std::string& value) {
  return {{"security.protocol", "SSL"}, {key, value}};
}

ClientSecurity read(const Properties& keys) {
  std::vector<Problem> problems;
  ClientSecurity security = read_client_security(keys, problems);
  EXPECT_THAT(problems, IsEmpty());
  return security;
}

TEST(SecuritySettings, KeysOfAnotherProtocolHaveNoEffect) {
  EXPECT_EQ(read({{"ssl.keystore.location", "missing.jks"}, {"sasl.mechanism", "NONSENSE"}}),
            ClientSecurity{});
}

TEST(SecuritySettings, HostNamesAreCheckedUnlessTheAlgorithmIsEmpty) {
  EXPECT_TRUE(read({{"security.protocol", "ssl"}}).tls->checks_host_name);
  EXPECT_FALSE(read(ssl("ssl.endpoint.identification.algorithm", "")).tls->checks_host_name);
}

TEST(SecuritySettings, AnOptionThatIsNotObeyedIsNamed) {
  Properties oauth =
      sasl("OAUTHBEARER",
           modules + "oauthbearer.OAuthBearerLoginModule required oauth.access.token=sesame oauth.scope=k;");
  oauth["sasl.oauthbearer.assertion.claim.iss"] = "me";
  const auto is_warning = [](const std::string& key, const std::string& words) {
    return testing::FieldsAre(key, HasSubstr(words), Severity::warning, 0);
  };
  std::vector<Problem> problems;
  read_client_security(oauth, problems);
  read_client_security(sasl("AWS_MSK_IAM", iam_module + "awsStsRegion=us-east-1;"), problems);
  EXPECT_THAT(problems, testing::ElementsAre(is_warning("sasl.jaas.config", "oauth.scope"),
                                             is_warning("sasl.oauthbearer.assertion.claim.iss", "no effect"),
                                             is_warning("sasl.jaas.config", "awsStsRegion")));
}

TEST(SecuritySettings, KeysAboutTokensAreNamedWhereNoTokenIsFetched) {
  for (Properties keys : {sasl("PLAIN", plain_login), sasl("AWS_MSK_IAM", iam_module + ";")}) {
    keys.insert({{"sasl.oauthbearer.cloud", "azure"}, {"sasl.oauthbearer.scope", "kafka"}});
    std::vector<Problem> problems;
    read_client_security(keys, problems);
    EXPECT_THAT(problems, testing::ElementsAre(testing::Field(&Problem::key, "sasl.oauthbearer.cloud"),
                                               testing::Field(&Problem::key, "sasl.oauthbearer.scope")));
  }
}

TEST(SecuritySettings, TheKeyForACloudReplacesAHandlerOfOnesOwn) {
  Properties keys = sasl("OAUTHBEARER", modules + "oauthbearer.OAuthBearerLoginModule required;");
  keys.insert(
      {{"sasl.login.callback.handler.class", "com.example.Handler"}, {"bootstrap.servers", "hub.test:9093"}});
  std::vector<Problem> problems;
  read_client_security(keys, problems);
  EXPECT_THAT(problems,
              testing::ElementsAre(testing::Field(&Problem::message, HasSubstr("sasl.oauthbearer.cloud"))));
  keys["sasl.oauthbearer.cloud"] = "azure";
  read(keys);
}

TEST(SecuritySettings, EachProblemNamesItsKeyAndNoSecret) {
  struct Case {
    Properties keys;
    std::string key;
    std::string words;
  };
  for (const Case& wrong : std::vector<Case>{
           {{{"security.protocol", "TLS"}}, "security.protocol", "SASL_SSL"},
           {sasl("NTLM", ""), "sasl.mechanism", "NTLM"},
           {sasl("AWS_MSK_IAM", plain_login), "sasl.jaas.config", "does not go with"},
           {sasl("AWS_MSK_IAM", iam_module + "awsMskRegionProvider=a.B;"), "sasl.jaas.config", "AWS_REGION"},
           {sasl("AWS_MSK_IAM", iam_module + "awsRoleArn=r awsRoleSecretAccessKey=sesame;"),
            "sasl.jaas.config", "awsRoleAccessKeyId"},
           {sasl("AWS_MSK_IAM", iam_module + "awsMaxRetries=sesame;"), "sasl.jaas.config", "awsMaxRetries"},
           {sasl("PLAIN", "com.example.VaultModule required;"), "sasl.jaas.config",
            "com.example.VaultModule"},
           {sasl("", plain_login), "sasl.jaas.config", "sasl.mechanism=GSSAPI"},
           {sasl("PLAIN", plain_login + plain_login), "sasl.jaas.config", "exactly one"},
           {sasl("PLAIN", modules + "plain.PlainLoginModule required password=sesame;"), "sasl.jaas.config",
            "username"},
           {sasl("GSSAPI",
                 "x.Krb5LoginModule required serviceName=k useKeyTab=true keyTab=missing principal=p;"),
            "sasl.jaas.config", "keytab missing"},
           {ssl("ssl.truststore.location", "missing.jks"), "ssl.truststore.location", "missing.jks"},
           {ssl("ssl.keystore.key", "sesame"), "ssl.keystore.key", "PEM"},
           {ssl("ssl.enabled.protocols", "TLSv1.1"), "ssl.enabled.protocols", "TLSv1.2"},
           {ssl("ssl.cipher.suites", "ROT13"), "ssl.cipher.suites", "known"},
           {ssl("ssl.endpoint.identification.algorithm", "\"\""), "ssl.endpoint.identification.algorithm",
            "no quotes"},
       }) {
    std::vector<Problem> problems;
    read_client_security(wrong.keys, problems);
    ASSERT_EQ(problems.size(), 1U) << wrong.words;
    EXPECT_EQ(problems[0].key, wrong.key);
    EXPECT_THAT(problems[0].message,
                testing::AllOf(HasSubstr(wrong.words), testing::Not(HasSubstr("sesame"))));
  }
}

TEST(OAuth, ATokensOwnExpiryCountsBeforeTheEndpoints) {
  const Timestamp now{Duration{1'000'000}};
  // The middle part is {"exp":2000}.
  EXPECT_EQ(
      parse_token_response(R"({"access_token":"e30.eyJleHAiOjIwMDB9.c2ln","expires_in":5})", now).expires_at,
      Timestamp{Duration{2'000'000}});
  EXPECT_EQ(parse_token_response(R"({"access_token":"opaque~1","expires_in":"5"})", now).expires_at,
            now + Duration{5'000});
  EXPECT_EQ(parse_token_response(R"({"id_token":"opaque","expires_on":"1007"})", now).expires_at,
            now + Duration{7'000});
  for (const char* answer : {"", "<html>", "[]", "{}", R"({"access_token":"a\u0001b"})"}) {
    EXPECT_THAT([&] { parse_token_response(answer, now); }, throws(ErrorKind::login)) << answer;
  }
}

}  // namespace
}  // namespace twinlog::login
