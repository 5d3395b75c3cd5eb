#include "engine/cluster/node_client.h"

#include "common/client/errors.h"

namespace twinlog::engine {
namespace {

// Short, because another node can usually replace one that does not respond.
constexpr Duration node_request_timeout{2000};
constexpr std::size_t most_idle = 16;

}  // namespace

NodeClient::NodeClient(BrokerId self, std::string listener, security::ClientSecurity security)
    : listener_(std::move(listener)),
      site_{.client_id = fmt::format("twinlog-node-{}", self.value),
            .connect_timeout = node_request_timeout,
            .request_timeout = node_request_timeout,
            .security = std::move(security)} {}

Address NodeClient::address_of(BrokerId broker, const MetadataImage& image) const {
  const BrokerRegistration* registration = image.find_broker(broker);
  const Address* address = registration == nullptr ? nullptr : registration->address_on(listener());
  if (address == nullptr)
    throw Error("broker {} has no listener {}: give all brokers the same inter.broker.listener.name",
                broker.value, listener());
  return *address;
}

Task<std::shared_ptr<client::Connection>> NodeClient::connect(Address address) {
  return client::Connection::open(site_, std::move(address));
}

Task<std::shared_ptr<client::Connection>> NodeClient::borrow(Address address) {
  auto& idle = idle_[address];
  std::erase_if(idle, [](const auto& connection) { return !connection->is_open(); });
  if (idle.empty()) co_return co_await connect(address);
  const std::shared_ptr<client::Connection> connection = idle.back();
  idle.pop_back();
  co_return connection;
}

void NodeClient::give_back(const std::shared_ptr<client::Connection>& connection) {
  auto& idle = idle_[connection->address()];
  if (idle.size() < most_idle) {
    idle.push_back(connection);
  } else {
    connection->close();
  }
}

void throw_if_error(const ApiError& outcome, const Address& peer) {
  if (outcome.ok()) return;
  if (outcome.error == protocol::ErrorCode::request_timed_out && outcome.message)
    throw Error("{} responded: {}", to_string(peer), *outcome.message);
  throw Error("{} responded with {}", to_string(peer), outcome.text());
}

}  // namespace twinlog::engine
