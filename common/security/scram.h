#pragma once

// SCRAM credentials as requests and the metadata carry them. A mechanism is named by a number.

#include "common/security/settings.h"

namespace twinlog::security {

constexpr std::optional<Mechanism> scram_mechanism(std::int8_t number) {
  if (number == 1) return Mechanism::scram_sha_256;
  if (number == 2) return Mechanism::scram_sha_512;
  return {};
}

constexpr std::optional<std::int8_t> scram_number(Mechanism mechanism) {
  if (mechanism == Mechanism::scram_sha_256) return 1;
  if (mechanism == Mechanism::scram_sha_512) return 2;
  return {};
}

struct SaltedPassword {
  std::string salt;
  std::string hash;
};

// With a new, random salt. REQUIRES: `mechanism` has a number.
SaltedPassword salt_anew(Mechanism mechanism, std::string_view password, std::int32_t iterations);

}  // namespace twinlog::security
