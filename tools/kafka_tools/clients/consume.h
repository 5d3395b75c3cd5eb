#pragma once

#include "tools/kafka_tools/clients/printer.h"
#include "tools/kafka_tools/clients/reader.h"

namespace twinlog::mirror::pipes {

struct Consuming {
  std::optional<std::int64_t> max_records;
  std::optional<Duration> max_silence;
  bool skips_unprintable = false;
};

// Prints records on standard output until a limit is reached, the output is closed or the process is
// interrupted. A group's committed offset covers only what has been written out. Returns how many it dealt
// with.
std::int64_t print_records(Reader& reader, const Printer& printer, const Consuming& limits);

}  // namespace twinlog::mirror::pipes
