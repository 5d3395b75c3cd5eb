#include "tools/kafka_tools/clients/consume.h"

#include <unistd.h>

#include "common/base/log.h"
#include "tools/kafka_tools/clients/interruption.h"

namespace twinlog::mirror::pipes {
namespace {

// False if nobody reads the output any more.
bool write_out(std::string_view text) {
  while (!text.empty()) {
    const ssize_t size = ::write(STDOUT_FILENO, text.data(), text.size());
    if (size < 0 && errno == EPIPE) return false;
    if (size < 0 && errno != EINTR)
      throw Error("cannot write the output: {}", std::generic_category().message(errno));
    if (size > 0) text.remove_prefix(static_cast<std::size_t>(size));
  }
  return true;
}

std::string text_of(const rdkafka::Message& message, const Printer& printer, bool skips_unprintable) {
  const TopicPartition partition = message.partition();
  try {
    return printer.print(message.record(), partition.partition, message.has_append_time());
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::malformed)) throw;
    const std::string what = fmt::format("offset {} of {}", message.offset().value, to_string(partition));
    if (!skips_unprintable)
      throw Error("cannot print {}: {}; --skip-message-on-error passes over such records", what,
                  fault.what());
    log::warning("skipped {}: {}", what, fault.what());
    return "";
  }
}

}  // namespace

std::int64_t print_records(Reader& reader, const Printer& printer, const Consuming& limits) {
  constexpr Duration idle_step{100};
  constexpr std::size_t block_size = 65'536;
  std::int64_t count = 0;
  std::string text;
  const auto flush = [&] {
    const bool is_read = write_out(std::exchange(text, {}));
    if (is_read) reader.commit();
    return is_read;
  };
  Instant last_heard = steady_now();
  try {
    while (count != limits.max_records && !is_interrupted()) {
      const rdkafka::Message message = reader.take(text.empty() ? idle_step : Duration{0});
      if (message && message.kind() == rdkafka::Message::Kind::record) {
        text += text_of(message, printer, limits.skips_unprintable);
        ++count;
        last_heard = steady_now();
      }
      if (message) reader.mark(message);
      if ((!message || text.size() >= block_size) && !flush()) return count;
      if (!message && limits.max_silence && steady_now() - last_heard >= *limits.max_silence) {
        reader.require_site();
        break;
      }
    }
  } catch (const Error&) {
    if (!text.empty()) flush();  // What came before the fault is still printed.
    throw;
  }
  flush();
  return count;
}

}  // namespace twinlog::mirror::pipes
