// Readings of mm2-offsets that overlap.

#include "mirror/state/mm2_offsets.h"

#include "common/io/loop.h"
#include "common/protocol/messages/fetch.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

using mirror::SourceOffset;

// A reading from the start of the log gets one batch, and then loses its connection.
void interrupt_reading_from_the_start(Message& message, bool& has_begun) {
  if (!message.is_request || !message.is<protocol::FetchRequest>()) return;
  auto request = protocol::decode_request<protocol::FetchRequest>(message.frame);
  message.resets_connection = has_begun;
  has_begun = request.topics.at(0).partitions.at(0).fetch_offset == Offset{0};
  if (has_begun) request.max_bytes = 1;
  const Bytes frame = flatten(protocol::encode_request(request, message.header));
  message.frame = frame.slice(sizeof(std::uint32_t), frame.size() - sizeof(std::uint32_t));
}

Task<std::optional<SourceOffset>> read_twice_at_once(World& world, TopicPartition source) {
  mirror::FlowContext flow{world.loader.load(world.scenario.flows.front())};
  co_await flow.mm2_offsets.read();
  const std::map<TopicPartition, mirror::Mm2Offsets::Position> newer{{source, {SourceOffset{99}, {}}}};
  co_await flow.mm2_offsets.write(newer);
  bool has_begun = false;
  const auto tap =
      world.network.add_tap([&](Message& message) { interrupt_reading_from_the_start(message, has_begun); });
  std::vector<Task<>> readings;
  readings.push_back(flow.mm2_offsets.read());
  readings.push_back(flow.mm2_offsets.read());
  co_await io::error_of(io::all_of(std::move(readings)));
  co_return flow.mm2_offsets.find(source)->next;
}

using Mm2Entries = Script;

TEST_F(Mm2Entries, AReadingThatFailsDoesNotBringAnOlderOneBack) {
  start_copying();
  run(worker().stop());
  EXPECT_EQ(run(read_twice_at_once(world(), orders.partition)), SourceOffset{99});
}

}  // namespace
}  // namespace twinlog::simulation
