#pragma once

// The numbers by which requests and the metadata name the SCRAM mechanisms.

#include "common/security/settings.h"

namespace twinlog::engine {

constexpr std::optional<security::Mechanism> scram_mechanism(std::int8_t number) {
  if (number == 1) return security::Mechanism::scram_sha_256;
  if (number == 2) return security::Mechanism::scram_sha_512;
  return {};
}

constexpr std::optional<std::int8_t> scram_number(security::Mechanism mechanism) {
  if (mechanism == security::Mechanism::scram_sha_256) return 1;
  if (mechanism == security::Mechanism::scram_sha_512) return 2;
  return {};
}

}  // namespace twinlog::engine
