// Java key stores. With no store password the digest is not checked, so changed bytes reach the parser.

#include "common/security/key_store.h"
#include "fuzz.h"

void twinlog::fuzz(FuzzedDataProvider& input) {
  const std::string bytes = input.ConsumeRemainingBytesAsString();
  allowing<ErrorKind::other>([&] { security::parse_jks(bytes, {.key = "secret"}); });
  allowing<ErrorKind::other>([&] { security::parse_jks(bytes, {.opens_key = false}); });
  allowing<ErrorKind::other>([&] { security::parse_jks(bytes, {.store = "secret", .key = "secret"}); });
}
