// Java's own key store format: a list of keys with their chains and of trusted certificates, and then a
// SHA-1 over the password and all that went before.

#include <openssl/pkcs12.h>

#include "common/base/binary.h"
#include "common/security/key_store.h"

namespace twinlog::security {
namespace {

constexpr std::size_t sha1_size = 20;
constexpr std::int32_t key_entry = 1;
constexpr std::int32_t certificate_entry = 2;

std::string sha1(const std::string& data) { return digest(EVP_sha1(), data); }

std::string to_utf16(const std::string& password) {
  int size = 0;
  unsigned char* terminated = OPENSSL_utf82uni(password.c_str(), size_of(password), nullptr, &size);
  if (terminated == nullptr) throw wrong_store_password();
  std::string units{text_of(terminated, size - 2)};
  OPENSSL_free(terminated);
  return units;
}

std::string_view take_text(BinaryReader& in) { return in.take(in.big_endian<std::uint16_t>()); }
std::string_view take_blob(BinaryReader& in) { return in.take(in.big_endian<std::uint32_t>()); }

Certificate take_certificate(BinaryReader& in) {
  take_text(in);  // "X.509"
  return parse_certificate(take_blob(in));
}

// The sealed key is a salt, the key masked by a chain of digests that starts from it, and a check.
PrivateKey unseal(std::string_view der, const std::string& password) {
  const unsigned char* cursor = bytes_of(der);
  const Owned<X509_SIG, X509_SIG_free> envelope{d2i_X509_SIG(nullptr, &cursor, size_of(der))};
  if (!envelope) throw Error(ErrorKind::malformed, "a private key is damaged: {}", openssl_cause());
  const ASN1_OCTET_STRING* octets = nullptr;
  X509_SIG_get0(envelope.get(), nullptr, &octets);
  const std::string_view sealed = text_of(ASN1_STRING_get0_data(octets), ASN1_STRING_length(octets));
  if (sealed.size() < 2 * sha1_size) throw Error(ErrorKind::malformed, "a private key is cut short");

  const std::string secret = to_utf16(password);
  const std::string_view body = sealed.substr(sha1_size, sealed.size() - (2 * sha1_size));
  std::string mask;
  for (std::string link{sealed.substr(0, sha1_size)}; mask.size() < body.size(); mask += link)
    link = sha1(secret + link);
  const std::string plain = masked(body, mask);
  if (!sealed.ends_with(sha1(secret + plain))) throw wrong_key_password();
  return parse_private_key(plain);
}

void take_key_entry(BinaryReader& in, const Passwords& passwords, StoreContents& contents) {
  const std::string_view sealed = take_blob(in);
  const bool wanted = passwords.opens_key && !contents.key;
  if (wanted) contents.key = unseal(sealed, passwords.key);
  const auto length = in.big_endian<std::uint32_t>();
  for (std::uint32_t index = 0; index < length; ++index) {
    Certificate certificate = take_certificate(in);
    // As a trust store, Java trusts a key's own certificate but not its issuers.
    if (wanted || index == 0) (wanted ? contents.chain : contents.others).push_back(std::move(certificate));
  }
}

}  // namespace

StoreContents parse_jks(std::string_view bytes, const Passwords& passwords) {
  if (bytes.size() < sha1_size) throw Error(ErrorKind::malformed, "the JKS store is cut short");
  const std::string body{bytes.substr(0, bytes.size() - sha1_size)};
  // Java, too, reads a store unchecked when it is given no password.
  if (!passwords.store.empty() &&
      !bytes.ends_with(sha1(to_utf16(passwords.store) + "Mighty Aphrodite" + body))) {
    throw wrong_store_password();
  }
  BinaryReader in{body};
  in.take(4);  // The magic number.
  if (in.big_endian<std::int32_t>() != 2)
    throw Error(ErrorKind::malformed, "only version 2 of the JKS format is known");
  StoreContents contents;
  for (auto left = in.big_endian<std::uint32_t>(); left > 0; --left) {
    const auto kind = in.big_endian<std::int32_t>();
    take_text(in);  // The alias.
    in.take(8);     // When it was added.
    if (kind == key_entry) {
      take_key_entry(in, passwords, contents);
    } else if (kind == certificate_entry) {
      contents.others.push_back(take_certificate(in));
    } else {
      throw Error(ErrorKind::malformed, "the JKS store is damaged");
    }
  }
  return contents;
}

}  // namespace twinlog::security
