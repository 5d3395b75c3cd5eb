#include "common/login/read_security.h"

#include <gmock/gmock.h>
#include "common/login/credentials.h"

namespace twinlog::login {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

const std::string modules = "org.apache.kafka.common.security.";
const std::string plain_login =
    modules + R"(plain.PlainLoginModule required username="u" password="sesame";)";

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

TEST(SecuritySettings, KafkasAndStrimzisOAuthOptionsMeanTheSame) {
  const std::string module = modules + "oauthbearer.OAuthBearerLoginModule required ";
  Properties kafka = sasl("OAUTHBEARER", module + "clientId=i clientSecret=s scope=k;");
  kafka["sasl.oauthbearer.token.endpoint.url"] = "http://127.0.0.1/t";
  const Properties strimzi =
      sasl("OAUTHBEARER", module + R"(oauth.client.id=i oauth.client.secret=s oauth.scope=k
                                                             oauth.token.endpoint.uri="http://127.0.0.1/t";)");
  const OAuthSettings& settings = Credentials::of(read(kafka)).tokens()->settings();
  EXPECT_EQ(settings.client_secret, "s");
  EXPECT_EQ(settings, Credentials::of(read(strimzi)).tokens()->settings());
}

TEST(SecuritySettings, EachProblemNamesItsKeyAndNoSecret) {
  struct Case {
    Properties keys;
    std::string key;
    std::string words;
  };
  for (const Case& wrong : std::vector<Case>{
           {{{"security.protocol", "TLS"}}, "security.protocol", "SASL_SSL"},
           {sasl("AWS_MSK_IAM", ""), "sasl.mechanism", "AWS_MSK_IAM"},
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
      parse_token_answer(R"({"access_token":"e30.eyJleHAiOjIwMDB9.c2ln","expires_in":5})", now).expires_at,
      Timestamp{Duration{2'000'000}});
  EXPECT_EQ(parse_token_answer(R"({"access_token":"opaque~1","expires_in":"5"})", now).expires_at,
            now + Duration{5'000});
  for (const char* answer : {"", "<html>", "[]", "{}", R"({"access_token":"a\u0001b"})"}) {
    EXPECT_THROW(parse_token_answer(answer, now), LoginError) << answer;
  }
}

}  // namespace
}  // namespace twinlog::login
