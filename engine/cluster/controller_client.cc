#include "engine/cluster/controller_client.h"

namespace twinlog::engine {

Task<std::unique_ptr<io::Stream>> ControllerClient::tunnel(TunnelRequest request) {
  const Address address = book_.address_of(request.to);
  std::shared_ptr<client::Connection> connection;
  try {
    connection = co_await peers_.connect(address);
    connection->expect_no_more();
    const PeerResponse response = co_await connection->call(request);
    throw_if_error(response.outcome, address);
    co_return connection->take_stream();
  } catch (const Error&) {
    if (connection) connection->close();
    book_.note_failure(request.to, address);
    throw;
  }
}

}  // namespace twinlog::engine
