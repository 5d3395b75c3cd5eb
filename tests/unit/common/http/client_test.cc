// tests/system/security has https, against another's server.

#include "common/http/client.h"

#include <gmock/gmock.h>

#include "common/http/response_parser.h"
#include "common/io/loop.h"
#include "common/io/tcp.h"
#include "tests/unit/support/errors.h"

namespace twinlog::http {
namespace {

using testing::HasSubstr;

// The status and the body, or the fault, when the text comes in pieces of this size.
std::string parsed(std::string_view text, std::size_t piece) {
  ResponseParser parser{10};
  try {
    for (std::size_t at = 0; at < text.size(); at += piece) parser.add(text.substr(at, piece));
  } catch (const Error& fault) {
    if (!fault.is(ErrorKind::malformed)) throw;
    return fault.what();
  }
  parser.end();
  if (!parser.is_complete()) return "incomplete";
  return fmt::format("{} {}", parser.response().status, parser.response().body);
}

TEST(ResponseParser, ReadsEveryFramingHoweverTheBytesCome) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::string chunked = ok + "Transfer-Encoding: chunked\r\n\r\n";
  for (const auto& [text, outcome] : Fields{
           {ok + "content-LENGTH: 3\r\n\r\nabcdef", "200 abc"},
           {"HTTP/1.0 404\n\nto the end", "404 to the end"},
           {chunked + "2;x=y\r\nab\r\n8\r\n\r\n345678\r\n0\r\n\r\n", "200 ab\r\n345678"},
           {"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\nx", "204 "},
           {ok + "Content-Length: 4\r\n\r\nabc", "incomplete"},
           {chunked + "2\r\nab\r\n", "incomplete"},
           {ok + "\r\n12345678901", "the response exceeds the limit of 10 bytes"},
           {chunked + "6\r\n123456\r\n6\r\n123456\r\n", "the response exceeds the limit of 10 bytes"},
           {ok + "Content-Length: -1\r\n\r\n", "the response is not valid HTTP"},
           {chunked + "1\r\nab\r\n", "the response is not valid HTTP"},
           {ok + std::string(max_head_size, 'x'), "the response's headers exceed the limit of 65536 bytes"},
           {"SSH-2.0-OpenSSH\r\n", "it does not respond in HTTP; check the port, and http or https"},
       }) {
    for (const std::size_t piece : {1U, 7U, 100'000U}) EXPECT_EQ(parsed(text, piece), outcome) << piece;
  }
}

TEST(Url, KeepsTheTargetAsItIsWritten) {
  const Url url = parse_url("HTTPS://u:p@[::1]?a=%2F#part");
  EXPECT_EQ(url.address, (Address{"::1", 443}));
  EXPECT_EQ(url.host_header + url.target, "[::1]/?a=%2F");
  EXPECT_EQ(parse_url("http://host:81/a%2Fb").address, (Address{"host", 81}));
  for (const char* wrong : {"host/a", "ftp://host", "http://", "http://host:0", "http://host/a b"})
    EXPECT_THAT([&] { parse_url(wrong); }, throws(ErrorKind::malformed)) << wrong;
  EXPECT_EQ(encode_form({{"a b", "é/~"}, {"c", ""}}), "a%20b=%C3%A9%2F~&c=");
}

class ClientTest : public testing::Test {
 protected:
  // The server sends `reply`, and keeps the connection open.
  void run(const std::string& reply, Duration limit) { io::run_to_end(both(reply, limit)); }

  Task<> both(std::string reply, Duration limit) {
    io::Listener listener{io::Loop::current(), {"127.0.0.1", 0}};
    host = fmt::format("127.0.0.1:{}", listener.port());
    std::vector<Task<>> sides;
    sides.push_back(serve(listener, reply));
    sides.push_back(ask(limit));
    co_await io::all_of(std::move(sides));
    served.reset();
  }

  Task<> serve(io::Listener& listener, std::string reply) {
    served = co_await listener.accept();
    std::string room(1000, '\0');
    const std::size_t size = co_await served->read_some(room);
    received = room.substr(0, size);
    const Frame frame{Bytes{reply}};
    co_await served->write(frame);
  }

  Task<> ask(Duration limit) {
    Client client{{}, {.response = limit}};
    const Request request{"POST", "http://" + host + "/p?q", {{"Name", "value"}}, "body"};
    try {
      const Response response = co_await client.send(request);
      outcome = response.body;
    } catch (const Error& fault) {
      outcome = fault.what();
    }
  }

  std::unique_ptr<io::Stream> served;
  std::string host;
  std::string received;
  std::string outcome;
};

TEST_F(ClientTest, SendsTheRequestAndStopsAtTheResponsesEnd) {
  run("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi", Duration{60'000});
  EXPECT_EQ(outcome, "hi");
  EXPECT_EQ(received, "POST /p?q HTTP/1.1\r\nHost: " + host +
                          "\r\nConnection: close\r\nContent-Length: 4\r\nName: value\r\n\r\nbody");
}

TEST_F(ClientTest, ABodyThatTheTimeoutCutsShortIsNoResponse) {
  run("HTTP/1.1 200 OK\r\n\r\nthe first half", Duration{50});
  EXPECT_THAT(outcome, HasSubstr("no response within 50 ms"));
}

}  // namespace
}  // namespace twinlog::http
