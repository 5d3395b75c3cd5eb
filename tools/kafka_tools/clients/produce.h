#pragma once

#include "tools/kafka_tools/clients/lines.h"
#include "tools/kafka_tools/clients/writer.h"

namespace twinlog::mirror::pipes {

// Writes each line of standard input, until that ends or the process is interrupted. At a line that cannot be
// read or written it stops, and throws Error that says how many were written.
void produce_lines(Writer& writer, const LineParser& parser, bool one_at_a_time);

}  // namespace twinlog::mirror::pipes
