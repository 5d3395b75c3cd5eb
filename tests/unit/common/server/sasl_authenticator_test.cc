#include "common/server/sasl_authenticator.h"

#include <gtest/gtest.h>

#include "common/base/error.h"

namespace twinlog::server {
namespace {

using protocol::ErrorCode;

constexpr std::int16_t metadata = 3;
constexpr std::int16_t handshake = 17;
constexpr std::int16_t api_versions = 18;
constexpr std::int16_t authenticate = 36;

SaslStep believe(std::string_view name) {
  if (name.empty()) throw Error("no name");
  return {.user = std::string{name}};
}

struct LoginTest : testing::Test {
  ErrorCode log_in(std::string_view name) {
    EXPECT_EQ(authenticator.begin("NAME", 1).error_code, ErrorCode::none);
    return authenticator.step(name, now).error_code;
  }

  const SaslMechanisms mechanisms{{"NAME", [] { return SaslExchange{believe}; }}};
  std::string principal = "User:ANONYMOUS";
  SaslAuthenticator authenticator{mechanisms, principal, Duration{1000}};
  Instant now;
};

TEST_F(LoginTest, AdmitsOnlyTheNextStepUntilItSucceeds) {
  EXPECT_TRUE(authenticator.admits(api_versions, now));
  EXPECT_FALSE(authenticator.admits(metadata, now) || authenticator.admits(authenticate, now));
  authenticator.begin("NAME", 1);
  EXPECT_FALSE(authenticator.admits(metadata, now) || authenticator.admits(handshake, now));
  EXPECT_EQ(authenticator.step("alice", now).session_lifetime_ms, 1000);
  EXPECT_TRUE(authenticator.admits(metadata, now));
  EXPECT_EQ(principal, "User:alice");
}

TEST_F(LoginTest, ARefusalIsFinal) {
  EXPECT_EQ(log_in(""), ErrorCode::sasl_authentication_failed);
  EXPECT_EQ(authenticator.failure(), "no name");
  EXPECT_FALSE(authenticator.admits(handshake, now));
  EXPECT_EQ(principal, "User:ANONYMOUS");
}

TEST_F(LoginTest, AnExpiredSessionCanOnlyBeRenewedAndByTheSameUser) {
  log_in("alice");
  now += Duration{1000};
  EXPECT_FALSE(authenticator.admits(metadata, now));
  EXPECT_TRUE(authenticator.admits(handshake, now));
  EXPECT_EQ(log_in("alice"), ErrorCode::none);
  EXPECT_TRUE(authenticator.admits(metadata, now));
  EXPECT_EQ(log_in("bob"), ErrorCode::sasl_authentication_failed);
}

TEST_F(LoginTest, AListenerWithoutSaslRefusesTheHandshakeAndCarriesOn) {
  const SaslMechanisms none;
  SaslAuthenticator plain{none, principal, {}};
  EXPECT_EQ(plain.begin("NAME", 1).error_code, ErrorCode::illegal_sasl_state);
  EXPECT_EQ(plain.step("alice", now).error_code, ErrorCode::illegal_sasl_state);
  EXPECT_TRUE(plain.admits(metadata, now));
}

}  // namespace
}  // namespace twinlog::server
