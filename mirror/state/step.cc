#include "mirror/state/step.h"

#include "mirror/state/format.h"

namespace twinlog::mirror {
namespace {

struct PackedMessage {
  Bytes key;
  bool has_value = false;
  Bytes value;

  static void fields(auto& m, auto& field) {
    field(m.key);
    field(m.has_value);
    field(m.value);
  }
};

}  // namespace

void StepRecords::add(StepRecords more) {
  std::ranges::move(more.flow, std::back_inserter(flow));
  std::ranges::move(more.reverse, std::back_inserter(reverse));
}

std::vector<Bytes> pack_messages(const Messages& messages) {
  constexpr std::size_t piece_bytes = std::size_t{128} << 10;
  std::vector<Bytes> pieces;
  for (auto next = messages.begin(); next != messages.end();) {
    std::vector<PackedMessage> packed;
    for (std::size_t bytes = 0; next != messages.end() && bytes < piece_bytes; ++next) {
      packed.push_back({Bytes{next->key}, next->value.has_value(), Bytes{next->value.value_or("")}});
      bytes += packed.back().key.size() + packed.back().value.size();
    }
    pieces.emplace_back(stored::encode(packed));
  }
  return pieces;
}

Messages unpack_messages(const Bytes& piece) {
  Messages messages;
  for (const PackedMessage& packed : stored::decode<std::vector<PackedMessage>>(piece.view())) {
    messages.push_back({std::string{packed.key.view()}});
    if (packed.has_value) messages.back().value = packed.value.view();
  }
  return messages;
}

}  // namespace twinlog::mirror
