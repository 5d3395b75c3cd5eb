// What needs no endpoint. tests/interop/logins has the rest.

#include <gmock/gmock.h>

#include "common/login/aws_sources.h"
#include "common/login/renewing.h"
#include "tests/unit/support/errors.h"

namespace twinlog::login {
namespace {

// botocore gives these signatures too.
TEST(AwsSignature, EqualsAmazonsForTheSameInputs) {
  const Timestamp time =
      std::chrono::sys_days{std::chrono::year{2026} / 1 / 2} + std::chrono::seconds{3 * 3600 + 4 * 60 + 5};
  const auto signature = [&](const std::string& host, const std::string& token) {
    return presign_connect({"AKIDEXAMPLE", "example-secret", token}, host, "us-east-1", time).back().second;
  };
  const std::string broker = "b-1.demo.abc123.c2.kafka.us-east-1.amazonaws.com";
  EXPECT_EQ(signature(broker, ""), "4be1bb31f9d933d8e9026ba4993d1f75b052ecf042217a3cc934e4b1c9848988");
  EXPECT_EQ(signature(broker, "a/b+c=="), "3c8ca8e813233e19cc434f64007fa7585c207de19d17b0147a6402f7a9e409fb");
  EXPECT_EQ(signature("kafka.us-east-1.amazonaws.com", ""),
            "198457f32e4ce40e9d038c37fd49b515ea42f04e268c9b92fc5be5e4e47dd55a");
}

TEST(AwsRegion, IsTheLastInTheBrokersName) {
  EXPECT_EQ(region_in("b-1.from-us-east-1.x.c2.kafka.ap-southeast-2.amazonaws.com"), "ap-southeast-2");
  EXPECT_EQ(region_in("boot-x.c1.kafka-serverless.US-GOV-WEST-1.amazonaws.com"), "us-gov-west-1");
  EXPECT_EQ(region_in("b-2.x.kafka.eusc-de-east-1.amazonaws.eu"), "eusc-de-east-1");
  EXPECT_EQ(region_in("kafka-eu-central-1.example.test"), "eu-central-1");
  EXPECT_EQ(region_in("kafka-east-1.example.test"), "");
}

TEST(AwsAddresses, FollowTheRegionAndKeepTokensOffTheNetwork) {
  EXPECT_EQ(sts_url("", false), "https://sts.amazonaws.com/");
  EXPECT_EQ(sts_url("us-west-2", true), "https://sts-fips.us-west-2.amazonaws.com/");
  EXPECT_EQ(sts_url("cn-north-1", false), "https://sts.cn-north-1.amazonaws.com.cn/");
  EXPECT_TRUE(is_safe_for_container_token(http::parse_url("http://127.0.0.1:80/")));
  EXPECT_FALSE(is_safe_for_container_token(http::parse_url("http://127.example.test/")));
}

TEST(Renewing, FetchesOnceForALifeAndRetriesAsOftenAsItIsTold) {
  int calls = 0;
  const auto third_time = [&] {
    if (++calls < 3) throw Error("refused");
    return AwsKey{.id = "key", .expires_at = wall_now() + std::chrono::hours{1}};
  };
  Renewing<AwsKey> impatient{third_time, {.count = 1}};
  EXPECT_THAT([&] { impatient.get(); }, throws(ErrorKind::login));
  calls = 0;
  Renewing<AwsKey> patient{third_time, {.count = 2}};
  EXPECT_EQ(patient.get().id, "key");
  EXPECT_EQ(patient.get().id, "key");
  EXPECT_EQ(calls, 3);
}

}  // namespace
}  // namespace twinlog::login
