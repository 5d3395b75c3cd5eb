#include "console/api/message_page.h"

#include <algorithm>

namespace twinlog::console {

ShownMessage::ShownMessage(std::int32_t partition_index, const records::Record& record)
    : partition(partition_index), offset(record.offset), time(record.timestamp) {
  const auto cut = [this](std::optional<std::string_view> whole) {
    constexpr std::size_t overhead = 32;
    const std::string_view shown = whole.value_or("").substr(0, most_bytes_of_a_field);
    bytes += shown.size() + overhead;
    return whole ? std::optional{std::string{shown}} : std::nullopt;
  };
  key = cut(record.key);
  value = cut(record.value);
  if (record.key) key_bytes = record.key->size();
  if (record.value) value_bytes = record.value->size();
  for (const records::Header& header : record.headers) {
    if (bytes >= MessagePage::most_bytes) break;
    headers.emplace_back(cut(header.key).value_or(""), cut(header.value));
  }
}

bool mentions(const records::Record& record, std::string_view text) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  const auto holds = [&](std::optional<std::string_view> part) {
    return part && !std::ranges::search(*part, text, {}, lower, lower).empty();
  };
  const auto in_header = [&](const records::Header& each) { return holds(each.key) || holds(each.value); };
  return text.empty() || holds(record.key) || holds(record.value) ||
         std::ranges::any_of(record.headers, in_header);
}

void MessagePage::add(ShownMessage message) {
  bytes_ += message.bytes;
  messages_.push_back(std::move(message));
  trim();
}

void MessagePage::end_at(std::int32_t partition, Offset offset) {
  OffsetSpan& span = spans_.at(partition);
  span.to = std::clamp(offset, span.from, span.to);
}

// std::merge needs sorted ranges, and a partition's times need not rise.
void MessagePage::merge(MessagePage other) {
  for (const auto& [partition, added] : other.spans_) {
    OffsetSpan& span = spans_.try_emplace(partition, added).first->second;
    span = {std::min(span.from, added.from), std::max(span.to, added.to)};
  }
  const auto is_before = [](const ShownMessage& a, const ShownMessage& b) {
    if (a.partition == b.partition) return a.offset < b.offset;
    return std::tie(a.time, a.partition) < std::tie(b.time, b.partition);
  };
  std::deque<ShownMessage> own = std::exchange(messages_, {});
  std::deque<ShownMessage>& theirs = other.messages_;
  while (!own.empty() || !theirs.empty()) {
    auto& next = theirs.empty() || (!own.empty() && is_before(own.front(), theirs.front())) ? own : theirs;
    messages_.push_back(std::move(next.front()));
    next.pop_front();
  }
  bytes_ += other.bytes_;
  has_dropped_ = has_dropped_ || other.has_dropped_;
  trim();
}

void MessagePage::trim() {
  while (messages_.size() > limit_ || (bytes_ > most_bytes && messages_.size() > 1)) {
    const ShownMessage& dropped = keeps_ == Keeps::newest ? messages_.front() : messages_.back();
    OffsetSpan& span = spans_.at(dropped.partition);
    bytes_ -= dropped.bytes;
    has_dropped_ = true;
    if (keeps_ == Keeps::newest) {
      span.from = dropped.offset + 1;
      messages_.pop_front();
    } else {
      span.to = dropped.offset;
      messages_.pop_back();
    }
  }
}

}  // namespace twinlog::console
