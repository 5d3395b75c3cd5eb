#include "tools/kafka_tools/clients/produce.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "tools/kafka_tools/clients/interruption.h"

namespace twinlog::mirror::pipes {
namespace {

// Waits only briefly, so that failures are noticed while nobody types. False at the input's end.
bool read_some(LineSplitter& lines) {
  constexpr int timeout_ms = 100;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  if (::poll(&input, 1, timeout_ms) <= 0) return true;
  std::array<char, 65'536> block{};
  const ssize_t size = ::read(STDIN_FILENO, block.data(), block.size());
  if (size < 0 && errno != EINTR && errno != EAGAIN)
    throw Error("cannot read the input: {}", std::generic_category().message(errno));
  if (size > 0) lines.add({block.data(), static_cast<std::size_t>(size)});
  if (size == 0) lines.finish();
  return size != 0;
}

// Returns the fault of the line that it stopped at, if it could not read it.
std::optional<Writer::Failure> write_lines(Writer& writer, const LineParser& parser, bool one_at_a_time) {
  const std::string_view prompt = isatty(STDIN_FILENO) == 0 ? "" : ">";
  std::cerr << prompt;
  LineSplitter lines;
  for (bool is_open = true; !writer.failure(); writer.poll()) {
    std::optional<records::Record> record;
    try {
      if (const std::optional<std::string_view> line = lines.next()) record = parser.parse(*line);
      if (!record && (!is_open || is_interrupted())) break;
      if (!record) is_open = read_some(lines);
    } catch (const Error& fault) {
      return Writer::Failure{writer.given() + 1, fault.what()};
    }
    if (!record) continue;
    writer.write(std::move(*record));
    if (one_at_a_time) writer.flush();
    if (!prompt.empty()) std::cerr << prompt;
  }
  return std::nullopt;
}

}  // namespace

void produce_lines(Writer& writer, const LineParser& parser, bool one_at_a_time) {
  std::optional<Writer::Failure> failure = write_lines(writer, parser, one_at_a_time);
  writer.flush();
  if (writer.failure()) failure = writer.failure();
  if (!failure) return;
  const std::int64_t later = writer.stored() - (failure->number - 1);
  if (failure->in_doubt) {
    throw Error("line {} is not acknowledged: {}. The lines before it are written; it and later ones may be",
                failure->number, failure->cause);
  }
  throw Error("line {} is not written: {}. The lines before it are, and {} after it", failure->number,
              failure->cause, later == 0 ? "none" : std::to_string(later));
}

}  // namespace twinlog::mirror::pipes
