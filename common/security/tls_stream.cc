#include "common/security/tls_stream.h"

#include <openssl/err.h>
#include <unistd.h>

#include <algorithm>

#include "common/io/event.h"
#include "common/io/loop.h"

namespace twinlog::security {
namespace {

constexpr std::size_t record_size = 16 << 10;
constexpr std::size_t read_size = 64 << 10;
constexpr std::size_t bulk_size = 512 << 10;  // Read or written at once, of a large message.
// Less is encrypted faster than another thread wakes.
constexpr std::size_t worth_a_thread = 256 << 10;
constexpr const char* orderly_close = "the peer closed the connection";

// The encrypted bytes between OpenSSL and the transport.
struct Wire {
  std::string_view received;
  std::string unsent;
};

int read_wire(BIO* bio, char* into, std::size_t room, std::size_t* size) {
  Wire& wire = *static_cast<Wire*>(BIO_get_data(bio));
  *size = wire.received.copy(into, room);
  wire.received.remove_prefix(*size);
  BIO_clear_retry_flags(bio);
  if (*size == 0) BIO_set_retry_read(bio);
  return *size > 0 ? 1 : 0;
}

int write_wire(BIO* bio, const char* bytes, std::size_t size, std::size_t* written) {
  static_cast<Wire*>(BIO_get_data(bio))->unsent.append(bytes, size);
  *written = size;
  return 1;
}

BIO* make_bio(Wire& wire) {
  static const Owned<BIO_METHOD, BIO_meth_free> method = [] {
    Owned<BIO_METHOD, BIO_meth_free> made{BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream")};
    BIO_meth_set_read_ex(made.get(), read_wire);
    BIO_meth_set_write_ex(made.get(), write_wire);
    BIO_meth_set_ctrl(made.get(),
                      [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  BIO* bio = BIO_new(method.get());
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, &wire);
  BIO_set_init(bio, 1);
  return bio;
}

std::string_view cure_for_certificate(long verdict) {
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "use a name that it lists, or leave ssl.endpoint.identification.algorithm empty";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID: return "renew it, or check the clocks";
    default: return "its authority must be in the trust store";
  }
}

std::string_view cure_for_protocol(int reason) {
  switch (reason) {
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED:
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED:
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA:
      return "; the peer wants a certificate that it trusts: check the key store";
    case SSL_R_WRONG_VERSION_NUMBER: return "; the peer does not speak TLS: check security.protocol";
    default: return "";
  }
}

class OpenSslStream final : public TlsStream {
 public:
  OpenSslStream(Owned<SSL, SSL_free> session, std::unique_ptr<io::Stream> transport)
      : transport_(std::move(transport)), session_(std::move(session)) {
    BIO* bio = make_bio(wire_);
    SSL_set_bio(session_.get(), bio, bio);
  }

  Task<> handshake() override {
    std::string failure;
    try {
      while (true) {
        ERR_clear_error();
        const int result = SSL_do_handshake(session_.get());
        if (result != 1 && !wants_input(result)) failure = cause();
        co_await flush();  // After a failure, the alert that tells the peer why.
        if (result == 1 || !failure.empty()) break;
        co_await receive(read_size);
      }
    } catch (const Error& error) {
      if (!error.is(ErrorKind::connection)) throw;
      if (failure.empty()) {
        throw Error(ErrorKind::connection,
                    "TLS handshake failed: {}; check that both ends have the same security.protocol",
                    error.what());
      }
    }
    if (!failure.empty()) throw Error(ErrorKind::tls, "TLS handshake failed: {}", failure);
  }

  // What OpenSSL has to say while reading, such as the response to a key update, leaves with the next write.
  Task<std::size_t> read_some(std::span<char> into) override {
    std::size_t size = 0;
    const std::function<void()> work = [&] { size = decrypt(into); };
    while (true) {
      while (is_lent_) co_await returned_.wait();
      if (closed_) throw Error(ErrorKind::connection, "the connection is closed");
      if (std::min(wire_.received.size(), into.size()) >= worth_a_thread) {
        co_await lend(work);
      } else {
        work();
      }
      if (size > 0) co_return size;
      co_await receive(into.size() >= worth_a_thread ? bulk_size : read_size);
    }
  }

  void expect(std::size_t bytes) override {
    // The transport is read only when all that has come is decrypted, but for a part of one record.
    constexpr std::size_t most_taken_ahead = 2 * record_size;
    transport_->expect(bytes - std::min(bytes, most_taken_ahead));
  }

  Task<> write(const Frame& frame) override {
    Cursor at;
    for (const Chunk& chunk : frame) at.left += size_of_chunk(chunk);
    const std::function<void()> work = [&] { encrypt_some(frame, at); };
    do {
      while (is_lent_) co_await returned_.wait();
      if (at.left >= worth_a_thread) {
        co_await lend(work);
      } else {
        work();
      }
      co_await flush();
    } while (at.chunk < frame.size());
  }

  void close() override {
    closed_ = true;
    transport_->close();
  }
  [[nodiscard]] Address peer() const override { return transport_->peer(); }

  [[nodiscard]] std::string server_name() const override {
    const char* name = SSL_get_servername(session_.get(), TLSEXT_NAMETYPE_host_name);
    return name != nullptr ? name : "";
  }

  [[nodiscard]] std::optional<std::string> peer_subject() const override {
    const X509* certificate = SSL_get0_peer_certificate(session_.get());
    if (certificate == nullptr) return std::nullopt;
    const Owned<BIO, BIO_free> text{BIO_new(BIO_s_mem())};
    X509_NAME_print_ex(text.get(), X509_get_subject_name(certificate), 0,
                       XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
    return contents_of(text.get());
  }

 private:
  struct Cursor {
    std::size_t chunk = 0;
    std::size_t position = 0;
    std::size_t left = 0;
    std::string gathered;  // Small chunks share a record.
  };

  static std::size_t size_of_chunk(const Chunk& chunk) {
    const auto* bytes = std::get_if<Bytes>(&chunk);
    return bytes != nullptr ? bytes->size() : std::get<FileRange>(chunk).size;
  }

  [[nodiscard]] bool wants_input(int result) const {
    return SSL_get_error(session_.get(), result) == SSL_ERROR_WANT_READ;
  }

  [[nodiscard]] std::string cause() const {
    if (const long verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
      ERR_clear_error();
      return fmt::format("the peer's certificate is refused ({}); {}", X509_verify_cert_error_string(verdict),
                         cure_for_certificate(verdict));
    }
    if (ERR_peek_error() == 0) return orderly_close;
    const std::string_view cure = cure_for_protocol(ERR_GET_REASON(ERR_peek_error()));
    return openssl_cause().append(cure);
  }

  // Zero if more must be received first. A failure that follows some bytes is kept for the next call.
  std::size_t decrypt(std::span<char> into) {
    std::size_t filled = 0;
    ERR_clear_error();
    while (filled < into.size() && read_failure_.empty()) {
      std::size_t size = 0;
      const int result = SSL_read_ex(session_.get(), into.data() + filled, into.size() - filled, &size);
      if (result != 1 && wants_input(result)) break;
      if (result != 1) read_failure_ = cause();
      filled += size;
    }
    if (filled > 0 || read_failure_.empty()) return filled;
    if (read_failure_ == orderly_close) throw Error(ErrorKind::connection, "{}", orderly_close);
    throw Error(ErrorKind::tls, "TLS: {}", read_failure_);
  }

  void encrypt(std::string_view plain) {
    std::size_t written = 0;
    ERR_clear_error();
    if (!plain.empty() && SSL_write_ex(session_.get(), plain.data(), plain.size(), &written) != 1) {
      throw Error(ErrorKind::connection, "TLS: {}", read_failure_.empty() ? cause() : read_failure_);
    }
  }

  Task<> lend(const std::function<void()>& work) {
    is_lent_ = true;
    const std::optional<Error> failure = co_await io::error_of(io::compute(work));
    is_lent_ = false;
    returned_.notify();
    throw_if_failed(failure);
  }

  // Encrypts until there is enough to send, or the frame ends.
  void encrypt_some(const Frame& frame, Cursor& at) {
    wire_.unsent.reserve(std::min(at.left, bulk_size) + 2 * record_size);
    while (at.chunk < frame.size() && wire_.unsent.size() < bulk_size) {
      const Chunk& chunk = frame[at.chunk];
      if (at.position == size_of_chunk(chunk)) {
        ++at.chunk;
        at.position = 0;
        continue;
      }
      const std::size_t size =
          std::visit([&](const auto& piece) { return encrypt_part(piece, at.position, at.gathered); }, chunk);
      at.position += size;
      at.left -= size;
    }
    if (at.chunk == frame.size()) encrypt(at.gathered);
  }

  // These take some of a chunk, from `position` on, and return how much.
  std::size_t encrypt_part(const Bytes& bytes, std::size_t position, std::string& gathered) {
    const std::string_view rest = bytes.view().substr(position);
    if (gathered.empty() && rest.size() >= record_size) {
      const std::size_t size =
          std::min(bulk_size - wire_.unsent.size() + record_size, rest.size()) / record_size * record_size;
      encrypt(rest.substr(0, size));
      return size;
    }
    const std::string_view part = rest.substr(0, record_size - gathered.size());
    gathered += part;
    if (gathered.size() == record_size) encrypt(std::exchange(gathered, {}));
    return part.size();
  }

  std::size_t encrypt_part(const FileRange& range, std::size_t position, std::string& gathered) {
    const std::size_t kept = gathered.size();
    const std::size_t size = std::min(range.size - position, bulk_size - kept);
    gathered.resize(kept + size);
    const off_t offset = range.offset + static_cast<off_t>(position);
    if (::pread(range.descriptor, gathered.data() + kept, size, offset) != static_cast<ssize_t>(size)) {
      throw Error(ErrorKind::connection, "a file that was being sent cannot be read");
    }
    if (gathered.size() >= record_size) {
      encrypt(gathered);
      gathered.clear();
    }
    return size;
  }

  Task<> receive(std::size_t wanted) {
    if (buffer_.size() != wanted) buffer_ = Bytes::uninitialized(wanted);
    const std::span<char> room{buffer_.data(), buffer_.size()};
    const std::size_t size = co_await transport_->read_some(room);
    while (is_lent_) co_await returned_.wait();
    wire_.received = buffer_.view().substr(0, size);
  }

  Task<> flush() {
    while (is_lent_) co_await returned_.wait();
    if (wire_.unsent.empty()) co_return;
    const Frame frame{Bytes{std::exchange(wire_.unsent, {})}};
    co_await transport_->write(frame);
  }

  std::unique_ptr<io::Stream> transport_;
  Bytes buffer_;
  Wire wire_;
  Owned<SSL, SSL_free> session_;
  std::string read_failure_;
  bool closed_ = false;
  bool is_lent_ = false;  // The session and the wire may be with another thread.
  io::Event returned_;
};

}  // namespace

std::unique_ptr<TlsStream> make_tls_stream(Owned<SSL, SSL_free> session,
                                           std::unique_ptr<io::Stream> transport) {
  return std::make_unique<OpenSslStream>(std::move(session), std::move(transport));
}

}  // namespace twinlog::security
