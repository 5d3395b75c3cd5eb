#include "mirror/worker/heartbeats.h"

#include "mirror/state/mm2_formats.h"

namespace twinlog::mirror {

Heartbeats::Heartbeats(FlowSites& flow)
    : flow_(&flow),
      topic_(flow.target_admin, {std::string{heartbeats_topic}}, flow.settings.heartbeats_replicas,
             "heartbeats.topic.replication.factor") {}

void Heartbeats::start(Jobs& jobs, const std::function<Job(Job)>& gate) {
  static const Interval only_once;
  jobs.repeat("create the heartbeats topic", only_once, gate([this] { return create_topic(); }),
              Jobs::WhenOff::runs_once);
  jobs.repeat("emit heartbeats", flow_->settings.emit_heartbeats, gate([this] { return emit(); }));
}

// As with MirrorMaker 2 the topic is made even while heartbeats are off, but then nobody needs the permission
// to it.
Task<bool> Heartbeats::create_topic() {
  try {
    co_await topic_.ensure();
  } catch (const Error& failure) {
    if (flow_->settings.emit_heartbeats || client::is_retriable(failure)) throw;
  }
  co_return true;
}

Task<bool> Heartbeats::emit() {
  const Naming& naming = flow_->settings.topics.naming;
  const std::array beat{mm2::heartbeat(naming.source, naming.target, wall_now())};
  co_await topic_.append(beat);
  co_return true;
}

}  // namespace twinlog::mirror
