#include "gateway/service.h"

#include <unistd.h>

#include "common/base/log.h"
#include "gateway/routes.h"

namespace twinlog::gateway {
namespace {

using mirror::Interval;

const Interval state_interval = Duration{50};
const Interval half_a_second = Duration{500};
const Interval every_second = Duration{1000};
const Interval slow_interval = Duration{5000};

std::string name_of(const Address& bound) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}/{}", host.data(), to_string(bound));
}

// The broker checks the login.
server::ListenerSettings listener_at(const mirror::GatewaySettings& settings, std::int32_t port_index) {
  server::ListenerSettings listener = settings.listener;
  listener.sasl = false;
  for (Address* address : {&listener.bound, &listener.advertised})
    address->port = static_cast<std::uint16_t>(address->port + port_index);
  return listener;
}

// If a second AddPartitionsToTxn was queued behind the refused one, Java's producer sleeps for
// request.timeout.ms before it fails the commit. The end of its connection wakes it.
bool is_late_to_abort(const Relay& relay) {
  constexpr Duration time_to_abort{250};
  return relay.must_abort_since && steady_now() - *relay.must_abort_since > time_to_abort;
}

Hold::Clients survey(const Context& context, Instant now) {
  // Longer than a member takes from one heartbeat to the next.
  constexpr Duration silence{10'000};
  Hold::Clients clients;
  for (const Relay* relay : context.relays) {
    if (!relay->is_connected()) continue;
    for (const auto& [name, member] : relay->members)
      clients.has_reading_members |= member.is_reading && now - member.heard < silence;
    clients.has_open_transactions |= !relay->transactions.empty();
    clients.has_requests_in_flight |= relay->has_requests_in_flight();
  }
  return clients;
}

}  // namespace

Service::Service(io::Loop& loop, mirror::GatewaySettings settings, mirror::FlowSettings flow,
                 mirror::StatusRegistry& statuses)
    : loop_(&loop),
      settings_(std::move(settings)),
      name_(name_of(settings_.listener.bound)),
      statuses_(&statuses),
      flow_(std::move(flow)),
      context_(settings_, flow_),
      follower_(context_, flow_),
      server_(loop, {listener_at(settings_, 0)}, settings_.tls_keys),
      jobs_(settings_.flow + " gateway"),
      reporting_(settings_.flow + " gateway") {
  context_.listen = [this](std::int32_t port_index) { return listen(port_index); };
  statuses_->publish_gateway(flow_.settings.sites(), {make_report()});
}

void Service::start() {
  serve(0, 0);
  log::info("{} gateway: listening on {}", settings_.flow, to_string(settings_.listener.bound));
  const std::string& source = flow_.settings.source_alias;
  jobs_.repeat("read its state", state_interval, [this] { return follower_.follow_target(); });
  jobs_.repeat("read its state on " + source, every_second, [this] { return follower_.follow_source(); });
  jobs_.repeat("end a switch", every_second, [this] { return follower_.end_abandoned_switch(); });
  jobs_.repeat("describe its topics", slow_interval, [this] { return follower_.check_topics(); });
  for (Site& site : context_.sites) {
    const std::string& alias = site.admin().alias();
    jobs_.repeat("follow the brokers of " + alias, every_second,
                 [this, &site] { return follow_brokers(site); });
    jobs_.repeat("read the ACLs of " + alias, slow_interval,
                 [&site] { return mirror::as_job(site.check_acls()); });
  }
  jobs_.repeat("look after its clients", half_a_second, [this] { return look_after_clients(); });
  reporting_.repeat("store its report", state_interval, [this] { return store_report(); });
  tasks_.spawn(carry_out_holds());
}

void Service::update(const mirror::FlowSettings& flow) {
  flow_.topics.filter = flow.topics.filter;
  context_.copied.forget();
}

void Service::serve(std::size_t listener, std::int32_t port_index) {
  server_.serve(listener, settings_.limits, {}, [this, port_index](server::Session& session) {
    return std::make_unique<Relay>(context_, session, port_index);
  });
}

Address Service::listen(std::int32_t port_index) {
  const server::ListenerSettings listener = listener_at(settings_, port_index);
  if (!port_indexes_.contains(port_index)) {
    serve(server_.add_listener(*loop_, listener), port_index);
    port_indexes_.insert(port_index);
  }
  return {listener.advertised.host.empty() ? server_.advertised().front().host : listener.advertised.host,
          listener.advertised.port};
}

// Of both sites, since a client may know only the ports of the one that was live before.
Task<bool> Service::follow_brokers(Site& site) {
  co_await site.describe_brokers();
  try {
    for (const auto& [id, address] : site.admin().brokers()) context_.address_of(site, id, address);
  } catch (const Error& failure) {
    site.port_failure = fmt::format(
        "a broker has no port: {}; free the ports after the gateway's, or move it", failure.what());
    throw;
  }
  site.port_failure.clear();
  co_return true;
}

Task<> Service::carry_out_holds() {
  constexpr Duration pause{10};
  Hold& hold = context_.hold;
  while (true) {
    if (hold.is_confirmed()) co_await context_.changed.wait();
    const bool removes = hold.advance(survey(context_, steady_now()), steady_now());
    for (Relay* relay : context_.relays) {
      if (!removes || !relay->is_connected()) continue;
      relay->run_in_background(abort_transactions(*relay));
      relay->run_in_background(leave_groups(*relay));
    }
    if (hold.is_confirmed()) reporting_.reschedule();
    if (!hold.is_confirmed()) co_await io::sleep_for(pause);
  }
}

Task<bool> Service::look_after_clients() {
  // Kafka's default limits on a session and on a transaction are below these.
  constexpr Duration longest_silence = std::chrono::minutes{30};
  const auto is_gone = [now = steady_now(), longest_silence](const auto& entry) {
    return now - entry.second.heard > longest_silence;
  };
  for (Relay* relay : context_.relays) {
    const bool is_refused = relay->is_connected() && relay->site().refusal() != "";
    if (relay->session.has_disconnected || is_refused || is_late_to_abort(*relay)) relay->close();
    std::erase_if(relay->members, is_gone);
    std::erase_if(relay->transactions, is_gone);
  }
  context_.published.report = make_report();
  context_.published.hold = context_.hold.stage();
  context_.published.is_serving =
      context_.era && context_.has_lease() && context_.site(context_.era->stored().live).refusal() == "";
  statuses_->publish_gateway(flow_.settings.sites(), context_.published);
  co_return true;
}

mirror::GatewayReport Service::make_report() {
  constexpr std::size_t most_client_ids = 10;
  constexpr std::size_t longest_client_id = 100;
  mirror::GatewayReport report{.time = wall_now(),
                               .confirmed = context_.hold.confirmed(),
                               .failure = follower_.failure(),
                               .connections = server_.connection_count(),
                               .uncopied_topics = context_.copied.uncopied_in_use(steady_now())};
  if (context_.era) {
    report.era = context_.era->stored().number;
    report.live = context_.era->stored().live;
    report.failure =
        context_.site(report.live).refusal().value_or("it has not read the live site's ACLs yet");
  }
  for (const Site& site : context_.sites) {
    if (report.failure.empty())
      report.failure = site.port_failure.empty() ? site.refusal().value_or("") : site.port_failure;
  }
  std::set<std::string> client_ids;
  for (const Relay* relay : context_.relays) {
    if (relay->session.is_logged_in() && relay->header().client_id && client_ids.size() < most_client_ids)
      client_ids.insert(relay->header().client_id->substr(0, longest_client_id));
    for (const auto& [name, member] : relay->members)
      report.members.push_back(mirror::member_checksum(name.second));
  }
  report.client_ids.assign(client_ids.begin(), client_ids.end());
  return report;
}

void Service::note_owners() {
  constexpr std::size_t most_owners = 100'000;
  const auto& stored = flow_.state().gateways().owners;
  std::erase_if(context_.new_owners, [&](const auto& entry) {
    const mirror::TransactionalIdOwner* owner = mirror::find_in(stored, entry.first);
    return owner != nullptr && owner->producer >= entry.second.producer;
  });
  for (const auto& [id, owner] : context_.new_owners)
    flow_.journal().note(mirror::state_record::transactional_id(id, owner));
  if (stored.size() <= most_owners) return;
  std::vector<std::pair<Timestamp, std::string>> by_age;
  by_age.reserve(stored.size());
  for (const auto& [id, owner] : stored) by_age.emplace_back(owner.time, id);
  std::ranges::sort(by_age);
  by_age.resize(most_owners / 10);
  for (const auto& entry : by_age)
    flow_.journal().note(mirror::state_record::transactional_id(entry.second, std::nullopt));
}

Task<bool> Service::store_report() {
  if (!follower_.has_loaded_target()) co_return true;
  const bool is_announced = context_.hold.stage() == HoldStage::announced;
  const Duration interval = mirror::GatewayReport::interval / (is_announced ? 4 : 1);
  const bool is_news = stored_.confirmed != context_.hold.confirmed() || !context_.new_owners.empty() ||
                       (context_.era && stored_.era != context_.era->stored().number);
  if (!is_news && std::chrono::abs(wall_now() - stored_.time) < interval) co_return true;
  co_await flow_.store.store_notes();  // What has failed before, so that an outage gathers nothing.
  if (context_.is_stopping) co_return true;
  note_owners();
  stored_ = make_report();
  flow_.journal().note(mirror::state_record::gateway_report(name_, stored_));
  co_await flow_.store.store_notes();
  co_await flow_.store.follow();
  co_return true;
}

Task<> Service::stop() {
  jobs_.stop();
  reporting_.stop();
  context_.is_stopping = true;
  for (Relay* relay : context_.relays) relay->close();
  if (!follower_.has_loaded_target()) co_return;
  note_owners();
  flow_.journal().note(mirror::state_record::gateway_report(name_, std::nullopt));
  co_await flow_.store.store_notes();
}

}  // namespace twinlog::gateway
