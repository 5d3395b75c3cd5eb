#include "common/client/metadata_poll.h"

#include <algorithm>
#include <random>

#include "common/client/errors.h"
#include "common/io/loop.h"
#include "common/io/mutex.h"

namespace twinlog::client {
namespace {

constexpr std::size_t peers_to_hear = 3;
constexpr std::size_t most_peers_asked = 8;  // Those that are late included.
constexpr std::size_t most_topics_of_small_request = 100;
constexpr int peer_retries = 2;
constexpr Duration straggler_wait{2000};
constexpr Duration turn_length{10'000};

}  // namespace

struct MetadataPoll::Peer {
  Address address;
  std::shared_ptr<Connection> connection;
  std::size_t questions = 0;  // Under way.
  io::Mutex connecting;
};

struct MetadataPoll::Round {
  const SiteSettings* site = nullptr;
  TimeoutWatch* watch = nullptr;
  protocol::MetadataRequest request;
  std::vector<Address> known_brokers;
  std::set<Address> asked;
  std::set<Address> pending;
  std::set<Address> failed;
  std::set<Address> heard;
  std::vector<MetadataView> views;
  bool has_heard_peer = false;
  bool has_asked_peer_in_full = false;
  std::optional<Error> failure;
  io::Event changed;

  // Throws if the broker is starting or has left the cluster.
  void require_brokers(const protocol::MetadataResponse& response, Connection& connection) const {
    if (response.error_code == protocol::ErrorCode::none && !response.brokers.empty()) return;
    connection.close("it knows of no brokers");
    throw kafka_error(protocol::ErrorCode::broker_not_available,
                      fmt::format("describing site {}", site->alias));
  }

  void end(const Address& address) {
    pending.erase(address);
    changed.notify();
  }

  Task<> wait() {
    while (views.empty() && !pending.empty()) co_await changed.wait();
    const Instant deadline = steady_now() + straggler_wait;
    const auto is_late = [this](const Address& address) { return watch->is_late(address); };
    while (!std::ranges::all_of(pending, is_late) && steady_now() < deadline)
      co_await changed.wait_until(deadline);
    for (const Address& address : pending) watch->set_late(address, true);
  }
};

MetadataPoll::MetadataPoll(const SiteSettings& site, TimeoutWatch& watch)
    : site_(&site), watch_(&watch), turn_(std::random_device{}()) {}

Task<MetadataPoll::Result> MetadataPoll::ask(std::shared_ptr<Connection> first,
                                             protocol::MetadataRequest request) {
  if (steady_now() - turn_began_ > turn_length) {
    ++turn_;
    turn_began_ = steady_now();
  }
  const auto round = std::make_shared<Round>();
  round->site = site_;
  round->watch = watch_;
  round->request = std::move(request);
  round->known_brokers = brokers_;
  round->asked = round->pending = {first->address()};
  tasks_.spawn(ask_first(round, first));
  // A fenced broker does not know of those that joined later, which the operator may have named.
  ask_others(round, brokers_.empty() ? site_->bootstrap : brokers_);
  co_await round->wait();
  if (round->views.empty()) throw_if_failed(round->failure);
  if (round->known_brokers.empty() || !round->has_heard_peer) {
    round->known_brokers = across_racks(round->views.front().response.brokers);
    ask_others(round, round->known_brokers);
    co_await round->wait();
  }
  for (int retry = 0; retry < peer_retries && round->views.size() == 1 && !round->failed.empty(); ++retry) {
    const std::vector<Address> candidates{round->asked.begin(), round->asked.end()};
    for (const Address& address : std::exchange(round->failed, {})) round->asked.erase(address);
    round->has_asked_peer_in_full = false;
    ask_others(round, candidates);
    co_await round->wait();
  }

  MetadataView merged = merge_views(std::move(round->views));
  brokers_ = across_racks(merged.response.brokers);
  const std::set<Address> listed{brokers_.begin(), brokers_.end()};
  const auto was_heard = [&round](const Address& address) { return round->heard.contains(address); };
  Result result{std::move(merged.response)};
  result.is_unconfirmed = listed.size() > 1 && std::ranges::count_if(listed, was_heard) < 2;
  if (const auto peer = peers_.find(merged.from); peer != peers_.end() && merged.from != first->address())
    result.better = std::exchange(peer->second->connection, nullptr);
  std::erase_if(peers_, [&](const auto& peer) {
    return !round->asked.contains(peer.first) || std::ranges::count(brokers_, peer.first) == 0;
  });
  co_return result;
}

void MetadataPoll::ask_others(const std::shared_ptr<Round>& round, const std::vector<Address>& candidates) {
  if (candidates.size() < 2) return;
  const auto& topics = round->request.topics;
  const bool is_small = topics && topics->size() <= most_topics_of_small_request;
  std::size_t asked = 0;
  std::size_t awaited = 0;
  for (std::size_t step = 0; step < candidates.size() && awaited < peers_to_hear && asked < most_peers_asked;
       ++step) {
    const Address& address = candidates[(turn_ + step) % candidates.size()];
    if (!round->asked.insert(address).second) continue;
    std::shared_ptr<Peer>& peer = peers_[address];
    if (!peer) {
      peer = std::make_shared<Peer>();
      peer->address = address;
    }
    ++asked;
    const bool is_late = watch_->is_late(address);
    if (is_late && peer->questions > 0) continue;
    if (!is_late) ++awaited;
    const bool in_full = is_small || (!is_late && !std::exchange(round->has_asked_peer_in_full, true));
    round->pending.insert(address);
    tasks_.spawn(ask_peer(round, peer, in_full));
  }
}

Task<> MetadataPoll::ask_first(std::shared_ptr<Round> round, std::shared_ptr<Connection> first) {
  try {
    protocol::MetadataResponse response = co_await first->call(round->request);
    round->watch->set_late(first->address(), false);
    round->require_brokers(response, *first);
    round->views.insert(round->views.begin(), MetadataView{first->address(), std::move(response)});
    round->heard.insert(first->address());
  } catch (const Error& error) {
    round->failure = error;
    round->failed.insert(first->address());
  }
  round->end(first->address());
}

Task<> MetadataPoll::ask_peer(std::shared_ptr<Round> round, std::shared_ptr<Peer> peer, bool in_full) {
  ++peer->questions;
  const Instant began = steady_now();

  try {
    auto turn = co_await peer->connecting.lock();
    if (!peer->connection || !peer->connection->is_open()) {
      peer->connection = co_await Connection::open(*round->site, peer->address);
      round->watch->add(peer->connection);
    }
    turn.reset();
    const std::shared_ptr<Connection> connection = peer->connection;
    if (!in_full) {
      const protocol::MetadataRequest brokers_only = metadata_request({});
      const protocol::MetadataResponse list = co_await connection->call(brokers_only);
      const bool agrees = across_racks(list.brokers) == round->known_brokers;
      // Those that were asked in full may all be silent.
      const Instant deadline = steady_now() + straggler_wait;
      while (agrees && round->views.empty() && steady_now() < deadline)
        co_await round->changed.wait_until(deadline);
      in_full = !agrees || round->views.empty();
    }
    if (in_full) {
      protocol::MetadataResponse response = co_await connection->call(round->request);
      round->require_brokers(response, *connection);
      round->views.push_back({peer->address, std::move(response)});
    }
    round->has_heard_peer = true;
    round->heard.insert(peer->address);
    round->watch->set_late(peer->address, false);
  } catch (const Error&) {
    round->failed.insert(peer->address);
    // One that fails at once holds nothing up.
    round->watch->set_late(peer->address, steady_now() - began >= straggler_wait);
  }
  --peer->questions;
  round->end(peer->address);
}

}  // namespace twinlog::client
