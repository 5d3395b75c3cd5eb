#include "common/io/tcp.h"

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ip/v6_only.hpp>

#include <future>
#include <map>
#include <mutex>
#include "common/base/retry.h"
#include "common/io/loop.h"
#include "common/io/socket_stream.h"

namespace twinlog::io {
namespace {

using asio::ip::tcp;

std::unique_ptr<Stream> stream_over(tcp::socket socket) {
  std::error_code already_reset;  // The first read reports that.
  socket.set_option(tcp::no_delay{true}, already_reset);
  socket.set_option(asio::socket_base::keep_alive{true}, already_reset);
  const tcp::endpoint peer = socket.remote_endpoint(already_reset);
  asio::ip::address host = peer.address();
  if (host.is_v6() && host.to_v6().is_v4_mapped())
    host = asio::ip::make_address_v4(asio::ip::v4_mapped, host.to_v6());
  return std::make_unique<SocketStream<tcp::socket>>(std::move(socket),
                                                     Address{host.to_string(), peer.port()});
}

struct Lookup {
  std::vector<std::string> hosts;
  std::error_code failure;
};

bool is_ready(const std::shared_future<Lookup>& lookup) {
  return lookup.wait_for(Duration{0}) == std::future_status::ready;
}

// Each name that is being looked up has a thread. Asio would keep one for each loop, on which a name that
// gets no response holds up all others.
std::shared_future<Lookup> look_up(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_future<Lookup>> under_way;
  const std::scoped_lock lock{mutex};
  std::erase_if(under_way, [](const auto& entry) { return is_ready(entry.second); });
  std::shared_future<Lookup>& lookup = under_way[name];
  if (lookup.valid()) return lookup;
  return lookup = std::async(std::launch::async, [name] {
           asio::io_context context;
           Lookup found;
           for (const auto& entry : tcp::resolver{context}.resolve(name, "", found.failure))
             found.hosts.push_back(entry.endpoint().address().to_string());
           return found;
         });
}

Task<std::unique_ptr<Stream>> connect_to_number(Address address, Duration limit) {
  asio::io_context& context = Loop::current().context();
  const tcp::endpoint endpoint{asio::ip::make_address(address.host), address.port};
  tcp::socket socket{context};
  const Loop::Timer timer = Loop::current().call_at(steady_now() + limit, [&socket] {
    std::error_code already_closed;
    socket.close(already_closed);
  });
  std::error_code error;
  socket.async_connect(endpoint, resume_with(error));
  co_await suspend;
  if (error == asio::error::operation_aborted)
    throw Error(ErrorKind::not_connected, "no response within {} ms", limit.count());
  if (error) throw Error(ErrorKind::not_connected, "{}", error.message());
  co_return stream_over(std::move(socket));
}

}  // namespace

Task<std::vector<Address>> resolve(Address address) {
  std::vector<Address> numbers;
  std::error_code error;
  asio::ip::make_address(address.host, error);
  if (!error) {
    numbers.push_back(address);
    co_return numbers;
  }
  constexpr Duration longest_pause{50};
  const std::shared_future<Lookup> lookup = look_up(address.host);
  for (Retry retry{Duration{1}}; !is_ready(lookup);)
    co_await sleep_for(retry.failed(steady_now(), longest_pause));
  const auto& [hosts, failure] = lookup.get();
  if (hosts.empty())
    throw Error(ErrorKind::not_connected, "{}", failure ? failure.message() : "the name has no address");
  for (const std::string& host : hosts) numbers.push_back({host, address.port});
  co_return numbers;
}

Task<std::unique_ptr<Stream>> connect(Address address, Duration limit) {
  const std::vector<Address> numbers = co_await resolve(address);
  const Duration share = limit / std::ssize(numbers);
  for (std::size_t index = 0;; ++index) {
    try {
      co_return co_await connect_to_number(numbers[index], share);
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::not_connected) || index + 1 == numbers.size()) throw;
    }
  }
}

struct Listener::State {
  tcp::acceptor acceptor;
};

Listener::Listener(Loop& loop, const Address& address)
    : state_(std::make_unique<State>(State{tcp::acceptor{loop.context()}})) {
  tcp::acceptor& acceptor = state_->acceptor;
  try {
    tcp::endpoint endpoint{tcp::v6(), address.port};
    if (address.host.empty()) {
      std::error_code no_ipv6;
      acceptor.open(tcp::v6(), no_ipv6);
      if (no_ipv6) endpoint = {tcp::v4(), address.port};
    } else {
      tcp::resolver resolver{loop.context()};
      endpoint = *resolver.resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service)
                      .begin();
    }
    if (!acceptor.is_open()) acceptor.open(endpoint.protocol());
    if (endpoint.protocol() == tcp::v6()) acceptor.set_option(asio::ip::v6_only{false});
    acceptor.set_option(tcp::acceptor::reuse_address{true});
    acceptor.bind(endpoint);
    acceptor.listen();
  } catch (const std::system_error& failure) {
    throw Error("cannot listen on {}: {}", to_string(address), failure.code().message());
  }
}

Listener::~Listener() = default;

Task<std::unique_ptr<Stream>> Listener::accept() {
  std::error_code error;

  tcp::socket socket{Loop::current().context()};
  state_->acceptor.async_accept(resume_with(error, socket));
  co_await suspend;
  throw_if(error);
  co_return stream_over(std::move(socket));
}

void Listener::close() { state_->acceptor.close(); }
std::uint16_t Listener::port() const { return state_->acceptor.local_endpoint().port(); }

}  // namespace twinlog::io
