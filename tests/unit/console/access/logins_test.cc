#include "console/access/logins.h"

#include <gmock/gmock.h>

#include "console/http/message.h"

namespace twinlog::console {
namespace {

using std::chrono::seconds;

const Instant start = Instant{} + std::chrono::hours{1};

// How many guesses get through in an hour, at one every 100 ms.
int guesses_in_an_hour(const auto& address_of, const auto& user_of) {
  Attempts attempts;
  int passed = 0;
  for (int guess = 0; guess < 36'000; ++guess)
    passed += attempts.begin(address_of(guess), user_of(guess), start + guess * Duration{100}) == Duration{0}
                  ? 1
                  : 0;
  return passed;
}

TEST(Attempts, NeitherManyNamesNorManyAddressesGiveMuchMoreThanAGuessAMinute) {
  const auto one = [](int) { return std::string{"one"}; };
  const auto many = [](int guess) { return std::to_string(guess); };
  EXPECT_EQ(guesses_in_an_hour(one, many), 68);
  EXPECT_EQ(guesses_in_an_hour(many, one), 83);
}

TEST(Attempts, ASuccessOrAQuietSpellClearsTheCount) {
  for (const bool succeeds : {true, false}) {
    Attempts attempts;
    const auto use_up = [&](Instant now) {
      for (int guess = 0; guess < Attempts::free_from_an_address; ++guess)
        EXPECT_EQ(attempts.begin("here", "user", now), Duration{0});
      EXPECT_EQ(attempts.begin("here", "user", now), seconds{2});
    };
    use_up(start);
    EXPECT_EQ(attempts.begin("there", "user", start), Duration{0});
    if (succeeds) attempts.succeeded("here", "user");
    use_up(succeeds ? start : start + Attempts::remembered + seconds{1});
  }
}

TEST(Logins, ASessionEndsWithItsTimeOrItsUsersRole) {
  Users users{.people = {{"admin", hash_password(Role::operator_role, "long enough", 1)}}};
  Logins logins;
  EXPECT_THROW(logins.log_in(users, "admin", "long enougH", "here", start), Rejection);
  const std::string session = logins.log_in(users, "admin", "long enough", "here", start);
  EXPECT_TRUE(logins.by_session(users, session, start + Logins::session_length - seconds{1}));
  EXPECT_FALSE(logins.by_session(users, session, start + Logins::session_length));
  EXPECT_FALSE(logins.by_session(users, "", start));
  users.people.at("admin").role = Role::viewer;
  EXPECT_FALSE(logins.by_session(users, session, start));
}

// The hash is the first 32 bytes of the second PBKDF2-HMAC-SHA256 vector in RFC 7914.
TEST(Users, FormatOneOpensAndANewerOneIsRefused) {
  const std::string text =
      "# Written by `twinlog passwd`.\nformat = 1\n"
      "user.admin = operator pbkdf2-sha256 80000 TmFDbA== TdzY9guYviGDDO5e8icB+WQaRBjQTAQUrv8Ih2s0q1Y=\n";
  const Users users = parse_users(text, "users");
  EXPECT_TRUE(users.people.at("admin").matches("Password"));
  EXPECT_EQ(to_text(users), text);
  EXPECT_THAT([] { parse_users("format = 2", "users"); },
              testing::ThrowsMessage<Error>(testing::StartsWith("users:1: a newer Twinlog")));
}

}  // namespace
}  // namespace twinlog::console
