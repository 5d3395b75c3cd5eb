// Java properties files, and the values in them.

#include "common/config/properties.h"

#include "common/config/values.h"
#include "fuzz.h"

void twinlog::fuzz(FuzzedDataProvider& input) {
  const std::string text = input.ConsumeRemainingBytesAsString();
  allowing<ErrorKind::syntax>([&] {
    int line = 0;
    for (const properties::Entry& entry : properties::parse(text)) {
      require(std::exchange(line, entry.line) < entry.line, "each entry has a later line");
      static_cast<void>(properties::parse_boolean(entry.value));
      static_cast<void>(properties::parse_integer(entry.value));
      static_cast<void>(properties::parse_list(entry.value));
    }
  });
}
