#pragma once

// Chooses the messages of one response. Does no I/O.

#include <deque>
#include <map>

#include "common/records/record.h"

namespace twinlog::console {

// A copy of a record, with each field cut to `most_bytes_of_a_field`.
struct ShownMessage {
  static constexpr std::size_t most_bytes_of_a_field = 256 << 10;

  ShownMessage(std::int32_t partition_index, const records::Record& record);

  std::int32_t partition;
  Offset offset;
  Timestamp time;
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::optional<std::size_t> key_bytes;  // Before the cut.
  std::optional<std::size_t> value_bytes;
  std::vector<std::pair<std::string, std::optional<std::string>>> headers;
  std::size_t bytes = 0;  // What it counts for in a page.
};

// Whether the key, the value or a header holds the text. The case of ASCII letters does not matter.
bool mentions(const records::Record& record, std::string_view text);

struct OffsetSpan {
  Offset from;
  Offset to;  // After the last.

  friend bool operator==(const OffsetSpan&, const OffsetSpan&) = default;
};

// The oldest or the newest of the messages that it is given, by time but in each partition's own order. It
// holds every given message within spans(), so a page that goes on from those misses and repeats none.
class MessagePage {
 public:
  static constexpr std::size_t most_bytes = 4 << 20;  // But one message always fits.

  enum class Keeps : std::uint8_t { oldest, newest };

  MessagePage(Keeps keeps, std::size_t limit) : keeps_(keeps), limit_(limit) {}
  // For the messages that add() then brings from this span, in order.
  MessagePage(Keeps keeps, std::size_t limit, std::int32_t partition, OffsetSpan span)
      : keeps_(keeps), limit_(limit), spans_{{partition, span}} {}

  void add(ShownMessage message);
  // Says that nothing from this offset on was looked at.
  void end_at(std::int32_t partition, Offset offset);
  // `other` has other partitions, or both have just one and their spans adjoin.
  void merge(MessagePage other);

  [[nodiscard]] bool is_full() const { return has_dropped_ || messages_.size() >= limit_; }
  [[nodiscard]] const std::deque<ShownMessage>& messages() const { return messages_; }  // The oldest first.
  [[nodiscard]] const std::map<std::int32_t, OffsetSpan>& spans() const { return spans_; }

 private:
  void trim();

  Keeps keeps_;
  std::size_t limit_;
  std::map<std::int32_t, OffsetSpan> spans_;
  std::deque<ShownMessage> messages_;
  std::size_t bytes_ = 0;
  bool has_dropped_ = false;
};

}  // namespace twinlog::console
