#include "common/rdkafka/relay.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "common/client/connection.h"
#include "common/io/socket_directory.h"
#include "common/protocol/messages/metadata.h"

namespace twinlog::rdkafka {
namespace {

// librdkafka closes the connections that it does not need.
constexpr Duration idle_timeout = std::chrono::days{365};

Task<std::unique_ptr<io::Stream>> open_stream(const client::SiteSettings& site, Address broker) {
  const std::shared_ptr<client::Connection> connection = co_await client::Connection::open(site, broker);
  // A connection gives up its stream only after a response.
  protocol::MetadataRequest no_topics;
  no_topics.topics.emplace();
  connection->expect_no_more();
  co_await connection->call(no_topics);
  co_return connection->take_stream();
}

}  // namespace

Relay::Relay(client::SiteSettings site) : site_(std::move(site)), thread_([this] { loop_.run(); }) {}

Relay::~Relay() {
  loop_.stop();
  thread_.join();
  loop_.abandon();
}

int Relay::connect(int socket, std::string_view broker) {
  const std::optional<Address> address = parse_address(broker);
  if (!address) return EINVAL;
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) return errno;
  const int error = ::dup3(ends[0], socket, O_CLOEXEC) < 0 ? errno : 0;
  ::close(ends[0]);
  if (error != 0) {
    ::close(ends[1]);
    return error;
  }
  loop_.spawn(carry(ends[1], *address));
  return 0;
}

Task<> Relay::carry(int descriptor, Address broker) {
  const std::unique_ptr<io::Stream> near = io::adopt_socket(descriptor);
  try {
    const std::unique_ptr<io::Stream> far = co_await open_stream(site_, broker);
    note({});
    co_await io::splice(*near, *far, idle_timeout);
  } catch (const Error& failure) {
    note({failure.what(), !failure.is(ErrorKind::connection)});
  }
}

void Relay::note(Failure failure) {
  const std::scoped_lock lock{mutex_};
  failure_ = std::move(failure);
}

Relay::Failure Relay::last_failure() const {
  const std::scoped_lock lock{mutex_};
  return failure_;
}

}  // namespace twinlog::rdkafka
