// Faults of the requests of workers, gateways and commands, and of their responses.

#include "common/protocol/messages/fetch.h"
#include "common/protocol/messages/produce.h"
#include "tests/simulation/faults.h"

namespace twinlog::simulation {
namespace {

using MessageFault = void (*)(World&, Message&);

void note_about(const Message& message, std::string_view what) {
  note("{} {} of {} at {} (API {}) is {}", message.is_request ? "request" : "the response to request",
       message.header.correlation_id, message.client.name, message.server.name, message.header.api_key, what);
}

void delay(World& world, Message& message) {
  message.delay = fault_length();
  world.last_late_arrival = std::max(world.last_late_arrival, steady_now() + message.delay);
  note_about(message, fmt::format("{} ms late", message.delay.count()));
}

void delay_any(World& world, Message& message) {
  if (dice().percent(2)) delay(world, message);
}

// It lands even if its sender has given up by then.
void delay_write(World& world, Message& message) {
  if (message.is_request && message.is<protocol::ProduceRequest>() && dice().percent(20))
    delay(world, message);
}

void lose_message(World& /*world*/, Message& message) {
  if (!dice().percent(message.is<protocol::ProduceRequest>() ? 20 : 2)) return;
  message.resets_connection = true;
  note_about(message, "lost with its connection");
}

// As from a broker that throttles, or whose read from tiered storage is late: no error, and no records.
void empty_fetch(World& /*world*/, Message& message) {
  using protocol::FetchRequest;
  if (message.is_request || !message.is<FetchRequest>() || dice().percent(20)) return;
  auto response = protocol::decode_response<FetchRequest>(message.frame, message.header.version);
  bool had_records = false;
  for (auto& topic : response.responses) {
    for (auto& partition : topic.partitions) {
      had_records = had_records || !partition.records.bytes.empty();
      partition.records = {};
      if (partition.aborted_transactions) partition.aborted_transactions->clear();
    }
  }
  if (!had_records) return;
  const Bytes frame = flatten(protocol::encode_response<FetchRequest>(response, message.header));
  message.frame = frame.slice(sizeof(std::uint32_t), frame.size() - sizeof(std::uint32_t));
  message.delay = Duration{50};
  note_about(message, "emptied");
}

template <MessageFault fault>
Task<> for_a_while(World& world) {
  const Site* site = &dice().pick(world.sites);
  const std::shared_ptr<void> tap = world.network.add_tap([&world, site](Message& message) {
    const bool is_ours = world.is_mirror(message.client) || world.is_gateway(message.client);
    if (is_ours && world.site_of(message.server) == site) fault(world, message);
  });
  co_await world.wait_while_faulty(dice().between(Duration{500}, Duration{8000}));
}

}  // namespace

std::vector<Fault> message_faults() {
  return {for_a_while<delay_any>, for_a_while<delay_write>, for_a_while<lose_message>,
          for_a_while<empty_fetch>};
}

}  // namespace twinlog::simulation
