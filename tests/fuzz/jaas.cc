// sasl.jaas.config values and JAAS files.

#include "common/security/jaas.h"

#include "fuzz.h"

void twinlog::fuzz(FuzzedDataProvider& input) {
  const std::string text = input.ConsumeRemainingBytesAsString();
  allowing([&] { security::parse_jaas(text); });
  allowing([&] { security::parse_jaas_file(text, "KafkaClient"); });
}
