// Telling whether the source has lost records that were copied.

#include "common/protocol/messages/produce.h"
#include "tests/simulation/scripted/script.h"

namespace twinlog::simulation {
namespace {

using SourceLosses = Script;

TEST_F(SourceLosses, ARestoreIsNoticedThoughNoFetchWasUnderWay) {
  scenario.flow_memory = 16 << 10;
  scenario.request_timeout = seconds{30};
  start_copying();
  Broker& source = broker("A");
  run(source.stop());
  const Broker::Backup backup = source.back_up();
  source.start();
  wait_until("the source", [&] { return source.is_ready(); });
  wait(seconds{3});

  // A slow target fills the flow's memory, which stops the fetches.
  auto tap = world().network.add_tap([&](Message& message) {
    if (&message.client == &worker().host && !message.is_request && message.is<protocol::ProduceRequest>() &&
        message.frame.view().find("orders") != std::string_view::npos)
      message.delay = seconds{5};
  });
  for (int batches = 0; batches < 40; ++batches) append(orders, 100);
  source.kill();
  source.restore(backup);
  source.start();
  wait_until("the source", [&] { return source.is_ready(); });
  for (int batches = 0; batches < 50; ++batches) append(orders, 100);
  tap.reset();
  const Model& model = world().model;
  wait_until("the copies", [&] { return model.missing(model.links.front(), steady_now()).empty(); });
  EXPECT_TRUE(has_logged({"the source has lost its offsets"}));
}

}  // namespace
}  // namespace twinlog::simulation
