// The messages of a client that logs in with PLAIN or SCRAM, and does not know the password.

#include "common/security/sasl.h"

#include "fuzz.h"

void twinlog::fuzz(FuzzedDataProvider& input) {
  constexpr auto mechanism = security::Mechanism::scram_sha_256;
  static const auto credential = security::make_scram_credential(mechanism, "password");
  const std::string first = input.ConsumeRandomLengthString();
  const std::string second = input.ConsumeRemainingBytesAsString();

  const auto plain = security::make_plain_server([&](const std::string&) { return first + "and more"; });
  allowing<ErrorKind::login>([&] { plain->step(first); });
  const auto scram =
      security::make_scram_server(mechanism, [](const std::string&) { return credential; }, "N");
  allowing<ErrorKind::login>([&] {
    scram->step(first);
    scram->step(second);
  });
  require(!plain->user() && !scram->user(), "nobody gets in without the password");
}
