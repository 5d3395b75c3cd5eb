// TLS between our own two sides. tests/system/security has Java's stores and Apache Kafka.

#include "common/security/tls.h"

#include <gmock/gmock.h>
#include <openssl/pem.h>
#include <sys/mman.h>

#include <algorithm>

#include "common/io/loop.h"
#include "common/io/tcp.h"
#include "common/security/key_store.h"
#include "tests/unit/support/errors.h"

namespace twinlog::security {
namespace {

using testing::HasSubstr;

// A key and its self-signed certificate, as PEM.
std::string identity(const std::string& name) {
  const PrivateKey key{EVP_EC_gen("P-256")};
  const Certificate certificate{X509_new()};
  X509_NAME* subject = X509_get_subject_name(certificate.get());
  X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_UTF8, bytes_of("Tests"), -1, -1, 0);
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_UTF8, bytes_of(name), -1, -1, 0);
  X509_set_issuer_name(certificate.get(), subject);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -60);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), EVP_sha256());
  const Owned<BIO, BIO_free> text{BIO_new(BIO_s_mem())};
  PEM_write_bio_PrivateKey(text.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  PEM_write_bio_X509(text.get(), certificate.get());
  return contents_of(text.get());
}

struct MemoryFile {
  explicit MemoryFile(const std::string& text) { write(text); }
  ~MemoryFile() { close(descriptor); }
  void write(const std::string& text) const {
    EXPECT_EQ(ftruncate(descriptor, 0), 0);
    EXPECT_EQ(pwrite(descriptor, text.data(), text.size(), 0), std::ssize(text));
  }

  int descriptor = memfd_create("test", 0);
  std::string path = fmt::format("/proc/self/fd/{}", descriptor);
};

class TlsTest : public testing::Test {
 protected:
  // The server sends `frame`. Returns what the client reads, or why it cannot.
  std::string exchange(TlsContext& server, const std::string& host = "broker", std::size_t size = 2) {
    TlsContext client{client_settings};
    received.clear();
    io::run_to_end(run(server, client, host, size));
    return received;
  }
  std::string exchange(const std::string& host = "broker", std::size_t size = 2) {
    TlsContext server{server_settings};
    return exchange(server, host, size);
  }

  Task<> run(TlsContext& server, TlsContext& client, std::string host, std::size_t size) {
    io::Listener listener{io::Loop::current(), {"127.0.0.1", 0}};
    const Address address{"127.0.0.1", listener.port()};
    const auto near = client.wrap(co_await io::connect(address, Duration{60'000}), host);
    const auto far = server.wrap(co_await listener.accept());
    std::vector<Task<>> sides;
    sides.push_back(serve(*far));
    sides.push_back(read(*near, size));
    co_await io::all_of(std::move(sides));
  }

  Task<> serve(TlsStream& stream) {
    try {
      co_await stream.handshake();
      subject = stream.peer_subject();
      co_await stream.write(frame);
    } catch (const Error& failure) {
      if (!failure.is(ErrorKind::connection)) throw;
      stream.close();
    }
  }

  Task<> read(TlsStream& stream, std::size_t size) {
    try {
      co_await stream.handshake();
      std::string room(5'000, '\0');
      while (received.size() < size) received.append(room, 0, co_await stream.read_some(room));
    } catch (const Error& error) {
      if (!error.is(ErrorKind::connection)) throw;
      received = error.what();
    }
  }

  const std::string broker = identity("broker");
  TlsSettings server_settings{.side = Side::server, .keys = {.pem = broker}};
  TlsSettings client_settings{.trust = {.pem = broker}};
  Frame frame{Bytes{"hi"}};
  std::string received;
  std::optional<std::string> subject;
};

TEST_F(TlsTest, CarriesBytesAndFileRangesOfAnySizeInOrder) {
  const std::string data = random_bytes(700'000);
  const MemoryFile file{data};
  std::string expected;
  frame.clear();
  for (const std::size_t size : {0U, 1U, 16'383U, 16'384U, 16'385U, 3U, 600'000U}) {
    frame.emplace_back(Bytes{data.substr(0, size)});
    frame.emplace_back(FileRange{.descriptor = file.descriptor, .offset = 7, .size = size});
    expected += data.substr(0, size) + data.substr(7, size);
  }
  EXPECT_TRUE(exchange("broker", expected.size()) == expected);
}

TEST_F(TlsTest, ChecksTheHostNameUnlessToldNotTo) {
  EXPECT_THAT(exchange("other"), HasSubstr("hostname mismatch"));
  EXPECT_THAT(exchange("127.0.0.1"), HasSubstr("IP address mismatch"));
  client_settings.checks_host_name = false;
  EXPECT_EQ(exchange("other"), "hi");
  client_settings.trust.pem = identity("broker");
  EXPECT_THAT(exchange(), HasSubstr("trust store"));
}

TEST_F(TlsTest, AServerThatRequiresACertificateLearnsItsSubject) {
  const std::string ann = identity("ann");
  server_settings.trust.pem = ann;
  server_settings.client_certificate = ClientCertificate::required;
  EXPECT_THAT(exchange(), HasSubstr("check the key store"));
  client_settings.keys.pem = identity("ann");
  EXPECT_THAT(exchange(), HasSubstr("check the key store"));
  EXPECT_FALSE(subject);
  client_settings.keys.pem = ann;
  EXPECT_EQ(exchange(), "hi");
  EXPECT_EQ(subject, "CN=ann,O=Tests");
}

TEST_F(TlsTest, ReadsPemThatHasLostItsLineEnds) {
  std::ranges::replace(server_settings.keys.pem, '\n', ' ');
  std::erase(client_settings.trust.pem, '\n');
  EXPECT_EQ(exchange(), "hi");
}

TEST_F(TlsTest, KeepsToTheEnabledProtocolsAndSuites) {
  server_settings.cipher_suites = {"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"};
  EXPECT_EQ(exchange(), "hi");
  client_settings.allows_tls_1_2 = false;
  EXPECT_THAT(exchange(), HasSubstr("protocol version"));
}

TEST_F(TlsTest, TakesUpARenewedStoreButNotAHalfWrittenOne) {
  const MemoryFile store{broker};
  TlsContext server{{.side = Side::server, .keys = {.location = store.path}}};
  const std::string renewed = identity("broker");
  store.write(renewed.substr(0, 300));
  EXPECT_EQ(exchange(server), "hi");
  store.write(renewed);
  client_settings.trust.pem = renewed;
  EXPECT_EQ(exchange(server), "hi");
  EXPECT_EQ(server.generation(), 1U);
}

TEST_F(TlsTest, RefusesAKeyThatIsNotTheCertificates) {
  server_settings.keys.pem = broker.substr(0, broker.find("-----BEGIN CERT")) + identity("other");
  EXPECT_THAT([&] { TlsContext{server_settings}; }, throws(ErrorKind::setting));
}

}  // namespace
}  // namespace twinlog::security
