#include "common/io/tcp.h"

#include <sys/sendfile.h>
#include <sys/socket.h>

#include <asio/connect.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/ip/v6_only.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <climits>

#include "common/io/loop.h"

namespace twinlog::io {
namespace {

using asio::ip::tcp;

constexpr std::size_t least_awaited = 64 << 10;
constexpr std::size_t most_awaited = 256 << 10;

void drop_front(std::span<iovec>& pieces, std::size_t bytes) {
  while (!pieces.empty() && pieces.front().iov_len <= bytes) {
    bytes -= pieces.front().iov_len;
    pieces = pieces.subspan(1);
  }
  if (bytes == 0) return;
  pieces.front() = {static_cast<char*>(pieces.front().iov_base) + bytes, pieces.front().iov_len - bytes};
}

void throw_if(const std::error_code& error) {
  if (error == asio::error::eof) throw ConnectionError("the peer closed the connection");
  if (error) throw ConnectionError("{}", error.message());
}

class TcpStream final : public Stream {
 public:
  explicit TcpStream(tcp::socket socket) : socket_(std::move(socket)) {
    std::error_code already_reset;  // The first read reports that.
    socket_.set_option(tcp::no_delay{true}, already_reset);
    socket_.set_option(asio::socket_base::keep_alive{true}, already_reset);
    socket_.native_non_blocking(true, already_reset);
    peer_ = socket_.remote_endpoint(already_reset);
  }

  Task<std::size_t> read_some(std::span<char> into) override {
    std::error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    const std::size_t size = co_await socket_.async_read_some(asio::buffer(into.data(), into.size()), token);
    throw_if(error);
    co_return size;
  }

  // A peer's small send buffer delivers a large message in many pieces, and each would cost a wake-up.
  void expect(std::size_t bytes) override {
    const int mark = bytes < least_awaited ? 1 : static_cast<int>(std::min(bytes, most_awaited));
    if (std::exchange(low_water_mark_, mark) == mark) return;
    std::error_code already_closed;
    socket_.set_option(asio::socket_base::receive_low_watermark{mark}, already_closed);
  }

  Task<> write(const Frame& frame) override {
    std::vector<iovec> gathered;
    for (const Chunk& chunk : frame) {
      if (const auto* bytes = std::get_if<Bytes>(&chunk)) {
        gathered.push_back({bytes->data(), bytes->size()});
        continue;
      }
      const auto& range = std::get<FileRange>(chunk);
      co_await write_gathered(gathered, range.size > 0 ? MSG_MORE : 0);
      gathered.clear();
      co_await write_file(range);
    }
    co_await write_gathered(gathered, 0);
  }

  void close() override {
    std::error_code already_closed;
    socket_.close(already_closed);
  }

  [[nodiscard]] Address peer() const override {
    asio::ip::address host = peer_.address();
    if (host.is_v6() && host.to_v6().is_v4_mapped())
      host = asio::ip::make_address_v4(asio::ip::v4_mapped, host.to_v6());
    return {host.to_string(), peer_.port()};
  }

 private:
  // Asio's own writes take 16 pieces at a time, which multiplies the calls and packets for small batches.
  Task<> write_gathered(std::span<iovec> pieces, int flags) {
    while (!pieces.empty()) {
      const msghdr message{.msg_iov = pieces.data(),
                           .msg_iovlen = std::min<std::size_t>(pieces.size(), IOV_MAX)};
      const ssize_t sent = ::sendmsg(socket_.native_handle(), &message, flags | MSG_NOSIGNAL);
      if (sent >= 0) {
        drop_front(pieces, static_cast<std::size_t>(sent));
      } else {
        co_await await_room(errno);
      }
    }
  }

  // After a write that failed with this code. Throws unless it is worth another try.
  Task<> await_room(int code) {
    std::error_code error{code, std::generic_category()};
    if (error == std::errc::resource_unavailable_try_again) {
      auto token = asio::redirect_error(asio::use_awaitable, error);
      co_await socket_.async_wait(tcp::socket::wait_write, token);
    }
    if (error != std::errc::interrupted) throw_if(error);
  }

  Task<> write_file(const FileRange& range) {
    off_t position = range.offset;
    const off_t end = position + static_cast<off_t>(range.size);
    while (position < end) {
      const auto left = static_cast<std::size_t>(end - position);
      const ssize_t sent = ::sendfile(socket_.native_handle(), range.descriptor, &position, left);
      if (sent > 0) continue;
      if (sent == 0) throw ConnectionError("a file was truncated while it was being sent");
      co_await await_room(errno);
    }
  }

  tcp::socket socket_;
  tcp::endpoint peer_;
  int low_water_mark_ = 1;
};

}  // namespace

Task<std::unique_ptr<Stream>> connect(Address address, Duration limit) {
  asio::io_context& context = Loop::current().context();
  std::error_code error;
  auto token = asio::redirect_error(asio::use_awaitable, error);

  tcp::resolver resolver{context};
  const std::string port = std::to_string(address.port);
  const auto endpoints =
      co_await resolver.async_resolve(address.host, port, tcp::resolver::numeric_service, token);
  throw_if(error);

  const auto socket = std::make_shared<tcp::socket>(context);
  asio::steady_timer timer{context, limit};
  timer.async_wait([socket](const std::error_code& cancelled) {
    std::error_code already_closed;
    if (!cancelled) socket->close(already_closed);
  });
  co_await asio::async_connect(*socket, endpoints, token);
  if (error == asio::error::operation_aborted) throw ConnectionError("no answer within {} ms", limit.count());
  throw_if(error);
  co_return std::make_unique<TcpStream>(std::move(*socket));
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
  auto token = asio::redirect_error(asio::use_awaitable, error);
  tcp::socket socket{Loop::current().context()};
  co_await state_->acceptor.async_accept(socket, token);
  throw_if(error);
  co_return std::make_unique<TcpStream>(std::move(socket));
}

void Listener::close() { state_->acceptor.close(); }
std::uint16_t Listener::port() const { return state_->acceptor.local_endpoint().port(); }

}  // namespace twinlog::io
